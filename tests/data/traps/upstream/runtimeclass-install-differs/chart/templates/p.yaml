apiVersion: apps/v1
kind: Deployment
metadata:
  name: other
spec:
  selector:
    matchLabels:
      a: other
  template:
    metadata:
      labels:
        a: other
    spec:
      containers:
      - name: m
        image: x
