apiVersion: v1
kind: ConfigMap
metadata: {name: vals, namespace: flux-system}
data:
  values.yaml: |
    nodeSelector:
      ingress: "${EDGE:=false}"
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: web, namespace: flux-system}
spec:
  interval: 5m
  chart: {spec: {chart: ./chart, sourceRef: {kind: GitRepository, name: platform}}}
  valuesFrom: [{kind: ConfigMap, name: vals}]
