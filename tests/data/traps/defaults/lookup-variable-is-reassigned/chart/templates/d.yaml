{{- $site := lookup "v1" "ConfigMap" "kube-system" "site" }}
{{- $site = dig "data" "spot" "" $site }}
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      {{- if $site }}
      tolerations: [{operator: Exists}]
      {{- end }}
      containers: [{name: main, image: app, resources: {requests: {cpu: 100m}}}]
