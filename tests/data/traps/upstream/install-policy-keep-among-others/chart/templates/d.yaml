{{- if .Release.IsInstall }}
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: guard, annotations: {helm.sh/resource-policy: "keep,delete"}}
spec:
  rules:
    - name: add
      match: {any: [{resources: {kinds: [Pod]}}]}
      mutate: {patchStrategicMerge: {spec: {nodeSelector: {tier: steady}}}}
{{- end }}