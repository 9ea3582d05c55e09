apiVersion: example.com/v1
kind: Thing
metadata: {name: x}
spec:
  nodeSelector: {pool: steady}
  workerOverrides: |
    tolerations: [{key: capacity, operator: Exists}]
