apiVersion: v1
kind: Pod
metadata: {name: app, namespace: one}
spec:
  containers: [{name: main, image: app}]
