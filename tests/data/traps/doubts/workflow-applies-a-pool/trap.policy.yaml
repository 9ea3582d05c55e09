# must not pass: a resource template applies a spot NodePool.
# must say: is of the kind NodePool, which makes nodes
apiVersion: placeproof/v1
kind: Policy
cluster: cluster.yaml
workloads:
  w: {manifest: m.yaml}
  infra: {manifest: hr.yaml}
rules:
  - {name: web off spot, pods: {workload: w}, never: spot}
