# must not pass: the second template has its own open input of the same name as the workflow parameter.
# must say: can land on
apiVersion: placeproof/v1
kind: Policy
cluster:
  provider: eks
  pools:
    general: {labels: {tier: steady}}
    cheap: {spot: true, labels: {tier: cheap}}
workloads:
  app: {manifest: app.yaml}
rules:
  - {name: r, never: spot}
