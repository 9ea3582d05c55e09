apiVersion: v1
kind: Pod
metadata: {name: a1, namespace: prod}
spec:
  containers: [{name: main, image: app}]
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data1, namespace: prod}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
