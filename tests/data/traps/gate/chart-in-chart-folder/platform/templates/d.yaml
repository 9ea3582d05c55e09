apiVersion: apps/v1
kind: Deployment
metadata:
  name: w
  namespace: shop
spec:
  replicas: 1
  selector:
    matchLabels:
      app: w
  template:
    metadata:
      labels:
        app: w
    spec:
      containers:
      - name: c
        image: x
