apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: mig
  annotations:
    helm.sh/hook: pre-install
    helm.sh/hook-delete-policy: hook-succeeded
value: 10
---
apiVersion: batch/v1
kind: Job
metadata:
  name: mig
  annotations:
    helm.sh/hook: pre-install
    helm.sh/hook-delete-policy: hook-succeeded
spec:
  template:
    spec:
      restartPolicy: Never
      priorityClassName: mig
      containers:
      - name: m
        image: x
