apiVersion: example.com/v1
kind: Thing
metadata: {name: x}
spec:
  nodeSelector: {pool: steady}
  workers:
    items:
    - tolerations: [{key: capacity, operator: Exists}]
