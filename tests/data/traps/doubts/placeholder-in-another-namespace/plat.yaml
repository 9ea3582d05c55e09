apiVersion: v1
kind: Pod
metadata: {name: x, namespace: other}
spec:
  containers: [{name: main, image: app}]
---
apiVersion: v1
kind: Namespace
metadata: {name: other, labels: {team: "${TEAM}"}}
