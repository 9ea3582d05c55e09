apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: plat, namespace: flux-system}
spec:
  chart: {spec: {chart: ./chart, sourceRef: {kind: GitRepository, name: flux-system}}}
  valuesFrom: [{kind: Secret, name: plat-values}]
