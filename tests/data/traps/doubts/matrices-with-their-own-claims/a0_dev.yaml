apiVersion: v1
kind: Pod
metadata: {name: a0, namespace: dev}
spec:
  containers: [{name: main, image: app}]
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data0, namespace: dev}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
