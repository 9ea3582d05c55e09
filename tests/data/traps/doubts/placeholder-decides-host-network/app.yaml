apiVersion: v1
kind: Pod
metadata: {name: app, namespace: a, annotations: {role: "${ROLE}"}}
spec:
  containers: [{name: main, image: app}]

---
