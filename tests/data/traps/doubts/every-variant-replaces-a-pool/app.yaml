apiVersion: v1
kind: Pod
metadata: {name: app}
spec:
  containers: [{name: main, image: app}]

---
