apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata: {name: rc}
handler: runc
scheduling:
{{- if .Release.IsInstall }}
  tolerations: [{operator: Exists}]
{{- else }}
  nodeSelector: {tier: steady}
{{- end }}
