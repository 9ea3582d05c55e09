apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      tolerations: [{key: spot, operator: Exists}]
      nodeSelector: {eks.amazonaws.com/capacityType: SPOT}
      containers: [{name: main, image: app, resources: {requests: {cpu: 3}}}]
