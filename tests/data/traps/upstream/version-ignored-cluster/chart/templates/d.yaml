apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      {{- if semverCompare "<1.32-0" .Capabilities.KubeVersion.Version }}
      tolerations: [{operator: Exists}]
      {{- end }}
      containers: [{name: main, image: app, resources: {requests: {cpu: 100m}}}]
