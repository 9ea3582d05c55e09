# must not pass: a slip loses the step that tolerates spot.
# must say: Did you mean 'tasks'?
apiVersion: placeproof/v1
kind: Policy
cluster: cluster.yaml
workloads:
  w: {manifest: m.yaml}
rules:
  - {name: off spot, never: spot}
