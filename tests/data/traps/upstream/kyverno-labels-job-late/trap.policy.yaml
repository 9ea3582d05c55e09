# must not pass: Kueue's webhook has run before Kyverno labels the Job, so the Job is created unsuspended.
# must say: called again
apiVersion: placeproof/v1
kind: Policy
cluster:
  provider: eks
  pools:
    general: {labels: {tier: steady}}
    cheap: {spot: true, labels: {tier: cheap}}
  objects: objects.yaml
workloads:
  app: {manifest: app.yaml}
rules:
  - {name: r, never: spot}
