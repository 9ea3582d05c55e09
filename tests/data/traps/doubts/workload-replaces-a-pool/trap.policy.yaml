# must fail: the workload deploys the cluster's NodePool again, with a taint.
apiVersion: placeproof/v1
kind: Policy
cluster:
  nodes: np.yaml
  pools:
    general: {cpu: 8, memory: 32Gi}
workloads: {app: {manifest: app.yaml}, plat: {manifest: plat.yaml}}
rules: [{name: rule, pods: {workload: app}, can: spot}]
