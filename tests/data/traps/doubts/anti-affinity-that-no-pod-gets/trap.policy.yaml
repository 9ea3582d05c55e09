# must pass: an anti-affinity can let no pod onto spot.
apiVersion: placeproof/v1
kind: Policy
cluster: cluster.yaml
workloads:
  w: {manifest: m.yaml, templatePaths: {main: spec.template}}
rules:
  - {name: off spot, never: spot}
