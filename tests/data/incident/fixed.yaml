apiVersion: v1
kind: Pod
metadata: {name: train-0, namespace: ml}
spec:
  containers:
  - name: main
    image: none
    resources:
      limits: {nvidia.com/gpu: "2"}
      requests: {cpu: "4", memory: 16Gi}
  tolerations:
  - {key: capacity, value: spot, effect: NoSchedule}
  volumes:
  - {name: data, persistentVolumeClaim: {claimName: datasets}}
