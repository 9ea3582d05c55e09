# must not pass: a slip loses every worker.
# must say: Did you mean 'workerGroupSpecs'?
apiVersion: placeproof/v1
kind: Policy
cluster: cluster.yaml
workloads:
  w: {manifest: m.yaml}
rules:
  - {name: off spot, never: spot}
