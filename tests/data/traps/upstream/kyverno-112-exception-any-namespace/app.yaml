apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop, labels: {}}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web, }}
    spec: {containers: [{name: main, image: x, resources: {requests: {cpu: 1}}}], }
