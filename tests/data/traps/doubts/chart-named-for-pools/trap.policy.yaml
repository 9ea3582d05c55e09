# must not pass: the release has a harmless name, and its chart is named for NodePools.
# must say: needs the chart karpenter-nodepools
apiVersion: placeproof/v1
kind: Policy
cluster: cluster.yaml
workloads:
  w: {manifest: m.yaml}
  infra: {manifest: hr.yaml}
rules:
  - {name: web off spot, pods: {workload: w}, never: spot}
