# must not pass: objects of v1beta1 may belong to a Kueue before 0.16, which ships with pod and deployment off.
# must say: unless its Configuration is given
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
