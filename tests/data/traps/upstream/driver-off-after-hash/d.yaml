apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: gpu-operator
  namespace: gpu
spec:
  chart:
    spec:
      chart: gpu-operator
      sourceRef:
        kind: HelmRepository
        name: n
  values:
    dcgmExporter:
      config:
        data: '# Clocks

          DCGM_FI_DEV_SM_CLOCK, gauge, SM clock

          '
    driver:
      enabled: false
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: HelmRepository
metadata:
  name: n
  namespace: gpu
spec:
  url: https://helm.ngc.nvidia.com/nvidia
