apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      tolerations: {{ tpl .Values.tolerations . }}
      containers: [{name: main, image: app, resources: {requests: {cpu: 100m}}}]
