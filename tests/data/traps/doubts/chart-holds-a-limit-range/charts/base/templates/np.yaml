{{- if eq .Values.burst "xon" }}
apiVersion: v1
kind: LimitRange
metadata: {name: l, namespace: default}
spec: {limits: [{type: Container, defaultRequest: {cpu: "32"}}]}
{{- end }}
