# must fail: KEDA keeps the excluded label from its Jobs.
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
  app: {manifest: s.yaml, templatePaths: {main: spec.jobTargetRef.template}}
rules:
  - {name: r, never: spot}
