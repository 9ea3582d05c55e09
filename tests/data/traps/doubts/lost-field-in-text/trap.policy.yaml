# must not pass: tolerations are held as text.
# must say: no pod gets it
apiVersion: placeproof/v1
kind: Policy
cluster: cluster.yaml
workloads:
  w: {manifest: m.yaml, placementPaths: {main: {under: spec}}}
rules:
  - {name: off spot, never: spot}
