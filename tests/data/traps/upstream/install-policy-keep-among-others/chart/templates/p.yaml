apiVersion: apps/v1
kind: Deployment
metadata:
  name: o
spec:
  selector:
    matchLabels:
      a: o
  template:
    metadata:
      labels:
        a: o
    spec:
      containers:
      - name: m
        image: x
