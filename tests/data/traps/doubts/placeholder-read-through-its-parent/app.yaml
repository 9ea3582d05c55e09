apiVersion: v1
kind: Pod
metadata: {name: a}
spec:
  containers: [{name: main, image: a, args: ["${MODE}"]}]
