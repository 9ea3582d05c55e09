apiVersion: v1
kind: Pod
metadata: {name: job, namespace: speech}
spec:
  containers: [{name: main, image: trainer}]
