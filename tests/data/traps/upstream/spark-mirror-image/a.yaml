apiVersion: sparkoperator.k8s.io/v1beta2
kind: SparkApplication
metadata:
  name: etl
  namespace: ml
spec:
  type: Scala
  mode: cluster
  image: x
  sparkVersion: 3.5.0
  mainApplicationFile: local:///a.jar
  driver:
    affinity:
      nodeAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          nodeSelectorTerms:
          - matchExpressions:
            - key: tier
              operator: In
              values:
              - steady
  executor:
    affinity:
      nodeAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          nodeSelectorTerms:
          - matchExpressions:
            - key: tier
              operator: In
              values:
              - steady
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: ctl
spec:
  selector:
    matchLabels:
      a: ctl
  template:
    metadata:
      labels:
        a: ctl
    spec:
      containers:
      - name: m
        image: acme.azurecr.io/spark-operator-controller:2.5.0
        args:
        - controller
        - start
        - --namespaces=ml
      nodeSelector:
        tier: steady
