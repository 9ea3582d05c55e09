# must not pass: the chart's values are missing, and its templates hold a spot NodePool.
# must say: takes values from the Secret 'plat-values'
apiVersion: placeproof/v1
kind: Policy
root: .
cluster:
  provider: eks
  pools:
    general: {cpu: 8, memory: 32Gi}
    cheap: {cpu: 8, memory: 32Gi, spot: true, taints: ["capacity=spot:NoSchedule"]}
workloads: {app: {manifest: app.yaml}, plat: {manifest: hr.yaml}}
rules: [{name: rule, pods: {workload: app}, never: spot}]
