# must pass: no LocalQueue is in the pod's namespace.
apiVersion: placeproof/v1
kind: Policy
cluster:
  provider: eks
  pools:
    general: {cpu: 8, memory: 32Gi}
    cheap: {cpu: 8, memory: 32Gi, spot: true, taints: ["capacity=spot:NoSchedule"]}
workloads:
  app: {manifest: app.yaml}
  plat: {manifest: plat.yaml}
rules: [{name: rule, pods: {workload: app}, never: spot}]
