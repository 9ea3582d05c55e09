# must pass: the operator's own keys under affinity are not lost fields.
apiVersion: placeproof/v1
kind: Policy
cluster: cluster.yaml
workloads:
  w: {manifest: m.yaml}
rules:
  - {name: off spot, never: spot}
