# must not pass: Flux never applies an object that is marked Ignore, so nothing adds the selector.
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
    manifest: apps.yaml
rules:
  - {name: nothing lands on spot, never: spot}
