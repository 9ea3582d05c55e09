apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  namespace: shop
spec:
  replicas: 1
  selector:
    matchLabels:
      app: web
  template:
    metadata:
      labels:
        app: web
      annotations:
        karpenter.sh/do-not-disrupt: 'true'
    spec:
      containers:
      - name: c
        image: x
