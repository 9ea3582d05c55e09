apiVersion: apps/v1
kind: Deployment
metadata:
  name: db
  namespace: shop
spec:
  replicas: 1
  selector:
    matchLabels:
      app: db
  template:
    metadata:
      labels:
        app: db
      annotations:
        karpenter.sh/do-not-disrupt: 'true'
    spec:
      containers:
      - name: c
        image: x
      tolerations:
      - operator: Exists
