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
  name: op
spec:
  selector:
    matchLabels:
      a: op
  template:
    metadata:
      labels:
        a: op
    spec:
      containers:
      - name: m
        image: registry.redhat.io/rhoai/odh-spark-operator-rhel9@sha256:82fb7c45
        args:
        - controller
        - start
      nodeSelector:
        tier: steady
