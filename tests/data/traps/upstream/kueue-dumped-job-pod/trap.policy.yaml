# must pass: this pod of an admitted Job has its flavor, and Kueue leaves it alone.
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
