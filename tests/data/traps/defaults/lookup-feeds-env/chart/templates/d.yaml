{{- $site := lookup "v1" "ConfigMap" "kube-system" "site" }}
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      
      containers:
        - name: a
          image: a
          env:
            {{- with $site.data }}
            {{- include "e" . | nindent 12 }}
            {{- end }}
{{- define "e" }}- {name: a, value: b}{{ end }}
