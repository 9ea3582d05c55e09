apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: high
  annotations: {helm.sh/hook: test}
value: 10
