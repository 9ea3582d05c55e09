apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: "{{ .Release.Name }}", namespace: shop}
spec: {maxUnavailable: 0, selector: {matchLabels: {app: "{{ .Release.Name }}"}}}
