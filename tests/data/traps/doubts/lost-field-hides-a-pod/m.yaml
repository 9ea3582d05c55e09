apiVersion: example.com/v1
kind: Thing
metadata: {name: x}
spec:
  head:
    nodeSelector: {pool: steady}
  worker:
    replicas: 4
    nodeSelector: {pool: cheap}
    tolerations: [{key: capacity, operator: Exists}]
---
apiVersion: v1
kind: Pod
metadata: {name: web}
spec:
  containers: [{name: c, image: i}]
