# must not pass: the values are one text, which has nodePools.
# must say: needs the chart base
apiVersion: placeproof/v1
kind: Policy
cluster: cluster.yaml
workloads:
  w: {manifest: m.yaml}
  infra: {manifest: hr.yaml}
rules:
  - {name: web off spot, pods: {workload: w}, never: spot}
