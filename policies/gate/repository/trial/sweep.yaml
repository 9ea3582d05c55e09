apiVersion: batch/v1
kind: Job
metadata: {name: sweep, namespace: trial}
spec:
  template:
    metadata:
      annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict: "false"}
    spec:
      restartPolicy: Never
      tolerations: [{key: capacity, value: spot, effect: NoSchedule}]
      containers: [{name: main, image: example.com/sweep:1}]
