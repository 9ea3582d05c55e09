apiVersion: v1
kind: Pod
metadata: {name: app, namespace: web}
spec:
  containers: [{name: main, image: app}]

---
