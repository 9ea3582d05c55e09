# must fail: the real ConfigMap filters shop out; the other is only a list that a policy could read.
# must say: can land on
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
