apiVersion: source.toolkit.fluxcd.io/v1
kind: OCIRepository
metadata:
  name: nvidia
  namespace: gpu
spec:
  url: oci://ghcr.io/acme/charts/gpu-operator
  ref:
    tag: 25.3.0
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: nvidia
  namespace: gpu
spec:
  chartRef:
    kind: OCIRepository
    name: nvidia
