# must not pass: the 1.x webhook sees only namespaces with this label, and ml lacks it.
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
