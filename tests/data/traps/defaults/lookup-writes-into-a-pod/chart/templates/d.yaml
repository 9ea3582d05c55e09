{{- $site := lookup "v1" "ConfigMap" "kube-system" "site" }}
apiVersion: v1
kind: Pod
metadata: {name: a}
spec:
  containers: [{name: a, image: a}]
  {{- dig "data" "scheduling" "" $site | nindent 2 }}
