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
        image: x
