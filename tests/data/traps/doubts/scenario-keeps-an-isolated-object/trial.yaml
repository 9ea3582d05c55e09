apiVersion: v1
kind: Pod
metadata: {name: trial}
spec:
  containers: [{name: main, image: app}]
---
apiVersion: v1
kind: Namespace
metadata: {name: default, annotations: {scheduler.alpha.kubernetes.io/node-selector: placeproof/pool=general}}
