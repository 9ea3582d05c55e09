# must not pass: HelmRelease v2 has no patchesStrategicMerge, so this selector never reaches the pod.
# must say: cheap
apiVersion: placeproof/v1
kind: Policy
cluster:
  provider: eks
  pools:
    general: {labels: {tier: steady}}
    cheap: {spot: true, labels: {tier: cheap}}
workloads:
  app:
    manifest: release.yaml
rules:
  - {name: nothing lands on spot, never: spot}
