apiVersion: v1
kind: Pod
metadata:
  labels: {}
  name: p
  namespace: default
spec:
  containers:
  - image: i
    name: c
