apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: web
value: 10
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  selector:
    matchLabels:
      a: web
  template:
    metadata:
      labels:
        a: web
    spec:
      containers:
      - name: m
        image: x
      priorityClassName: web
