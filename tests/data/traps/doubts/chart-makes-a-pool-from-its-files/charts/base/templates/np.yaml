{{- if eq .Values.burst "xon" }}
{{ .Files.Get "files/np.yaml" }}
{{- end }}
