apiVersion: sparkoperator.k8s.io/v1beta2
kind: SparkApplication
metadata:
  name: etl
spec:
  type: Scala
  mode: cluster
  image: x
  sparkVersion: 3.5.0
  mainApplicationFile: local:///a.jar
  driver: {}
  executor:
    tolerations:
    - key: spot
      operator: Exists
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: history
spec:
  selector:
    matchLabels:
      a: history
  template:
    metadata:
      labels:
        a: history
    spec:
      containers:
      - name: m
        image: gcr.io/spark-operator/spark:v3.1.1
        args:
        - /opt/spark/bin/spark-class
        - org.apache.spark.deploy.history.HistoryServer
