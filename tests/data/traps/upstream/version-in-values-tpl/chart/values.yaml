tolerations: |
  {{ if semverCompare "<1.31-0" .Capabilities.KubeVersion.Version }}[{operator: Exists}]{{ else }}[]{{ end }}
