apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: db
  namespace: shop
spec:
  selector:
    matchLabels:
      app: db
  minAvailable: 1
