# must not pass: the cluster-scoped mutation of the first workload gives every pod the spot toleration, those of the second too
# must say: can land on the pool cheap
apiVersion: placeproof/v1
kind: Policy
cluster:
  pools:
    general: {}
    cheap: {spot: true, taints: ["capacity=spot:NoSchedule"]}
workloads:
  platform: {manifest: platform.yaml}
  database: {manifest: database.yaml}
rules:
  - name: the database stays off spot
    pods: {workload: database}
    never: spot
