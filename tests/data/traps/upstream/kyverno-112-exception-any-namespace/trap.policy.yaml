# must not pass: Kyverno 1.12 takes exceptions from every namespace when none is named, so web gets no selector.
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
  kyverno: {manifest: kyverno.yaml}
rules:
  - {name: r, never: spot}
