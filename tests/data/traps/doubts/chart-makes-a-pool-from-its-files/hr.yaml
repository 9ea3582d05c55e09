apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata: {name: repo}
spec:
  url: https://example.com/a.git
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: base}
spec:
  chart: {spec: {chart: ./charts/base, sourceRef: {kind: GitRepository, name: repo}}}
  values: {burst: "x${BURST}"}
