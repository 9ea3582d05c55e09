apiVersion: batch/v1
kind: Job
metadata:
  name: billing
  labels: {kueue.x-k8s.io/queue-name: batch}
spec:
  suspend: true
  template:
    spec:
      restartPolicy: Never
      nodeSelector: {eks.amazonaws.com/capacityType: ON_DEMAND}
      containers:
        - name: main
          image: billing
          resources: {requests: {cpu: 2, memory: 4Gi}}
