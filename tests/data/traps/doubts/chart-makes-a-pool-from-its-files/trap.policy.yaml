# must not pass: a template includes a spot NodePool from a data file.
# must say: needs ${BURST}
# must not pass: a value is not filled, and the templates hold a spot NodePool.
# must say: needs ${BURST}
apiVersion: placeproof/v1
kind: Policy
cluster: cluster.yaml
workloads:
  w: {manifest: m.yaml}
  infra: {manifest: hr.yaml}
rules:
  - {name: web off spot, pods: {workload: w}, never: spot}
