apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata: {name: fast}
handler: runc
{{- if semverCompare ">=1.31-0" .Capabilities.KubeVersion.Version }}
scheduling: {tolerations: [{key: spot, operator: Exists}]}
{{- end }}
