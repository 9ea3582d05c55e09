apiVersion: apps/v1
kind: Deployment
metadata:
  name: db
  namespace: shop
spec:
  replicas: 1
  selector:
    matchLabels:
      app: '{{ app }}'
  template:
    metadata:
      labels:
        app: '{{ app }}'
    spec:
      containers:
      - name: c
        image: x
      tolerations:
      - operator: Exists
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: db
  namespace: shop
spec:
  selector:
    matchLabels:
      app: '{{ app }}'
  maxUnavailable: 0
