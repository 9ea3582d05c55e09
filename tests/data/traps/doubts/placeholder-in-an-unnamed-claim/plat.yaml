apiVersion: v1
kind: Pod
metadata: {name: x}
spec:
  containers: [{name: main, image: app}]
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: d}
spec: {storageClassName: "${SC}", accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
