apiVersion: sparkoperator.k8s.io/v1beta2
kind: SparkApplication
metadata: {name: pi, namespace: ml}
spec:
  type: Scala
  mode: cluster
  image: spark
  sparkVersion: 3.5.1
  mainApplicationFile: local:///x.jar
  driver: {cores: 1, memory: 1g, nodeSelector: {tier: steady}}
  executor: {cores: 1, memory: 1g, instances: 1, nodeSelector: {tier: steady}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: op, namespace: so}
spec:
  selector: {matchLabels: {app: k}}
  template:
    metadata: {labels: {app: k}}
    spec:
      nodeSelector: {tier: steady}
      containers: [{name: c, image: "docker.io/kubeflow/spark-operator:v1beta2-1.6.2-3.5.0", args: ["-namespace=spark", "-enable-webhook=true", "-webhook-namespace-selector=spark=on"]}]
