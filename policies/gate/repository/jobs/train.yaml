apiVersion: batch/v1
kind: Job
metadata: {name: train, namespace: ml}
spec:
  template:
    spec:
      restartPolicy: Never
      containers: [{name: main, image: example.com/train:1, resources: {limits: {nvidia.com/gpu: 1}}}]
