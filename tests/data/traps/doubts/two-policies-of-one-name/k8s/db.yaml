apiVersion: v1
kind: Pod
metadata:
  annotations: {}
  labels: {}
  name: db
  namespace: default
spec:
  containers:
  - image: app:v1
    name: c
  tolerations:
  - key: spot
    operator: Exists
