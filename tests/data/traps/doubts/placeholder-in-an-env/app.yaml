apiVersion: v1
kind: Pod
metadata: {name: app}
spec:
  containers: [{name: main, image: app, env: [{name: URL, value: "${URL}"}]}]
