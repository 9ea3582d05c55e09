apiVersion: v1
kind: Pod
metadata: {name: app, annotations: {role: "${ROLE}"}}
spec:
  containers: [{name: main, image: app}]

---
apiVersion: v1
kind: Pod
metadata: {name: db, labels: {tier: critical}}
spec:
  containers: [{name: main, image: app}]

---
