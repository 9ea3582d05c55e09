apiVersion: source.toolkit.fluxcd.io/v1
kind: OCIRepository
metadata: {name: src}
spec:
  url: oci://registry.invalid/charts/karpenter-nodepools
  ref: {tag: 1.0.0}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: compute}
spec:
  chartRef: {kind: OCIRepository, name: src}
