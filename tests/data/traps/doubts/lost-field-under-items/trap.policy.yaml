# must not pass: tolerations are in a list that no path reads.
# must say: no pod gets it
apiVersion: placeproof/v1
kind: Policy
cluster: cluster.yaml
workloads:
  w: {manifest: m.yaml, placementPaths: {main: {under: spec}}}
rules:
  - {name: off spot, never: spot}
