apiVersion: sparkoperator.k8s.io/v1beta2
kind: SparkApplication
metadata: {name: pi}
spec: {type: Scala, mode: cluster, image: spark, sparkVersion: 3.5.1, driver: {cores: 1}, executor: {cores: 1}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: operator}
spec:
  selector: {matchLabels: {app: operator}}
  template:
    metadata: {labels: {app: operator}}
    spec:
      containers:
        - name: controller
          image: ghcr.io/kubeflow/spark-operator/controller:2.3.0
          args: [controller, start, --enable-batch-scheduler=true, --default-batch-scheduler=yunikorn]
