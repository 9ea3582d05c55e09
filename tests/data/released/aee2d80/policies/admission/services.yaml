apiVersion: v1
kind: Pod
metadata: {name: preview, namespace: staging}
spec:
  containers: [{name: main, image: shop}]
---
apiVersion: v1
kind: Pod
metadata: {name: checkout, namespace: production}
spec:
  containers: [{name: main, image: shop}]
