apiVersion: v1
kind: Pod
metadata: {name: tool}
spec:
  containers: [{name: main, image: tool}]
