# must pass: the Namespace is not that of the pod.
apiVersion: placeproof/v1
kind: Policy
cluster:
  pools:
    general: {cpu: 8, memory: 32Gi}
    cheap: {cpu: 8, memory: 32Gi, spot: true, taints: ["capacity=spot:NoSchedule"]}
workloads: {app: {manifest: app.yaml}, plat: {manifest: plat.yaml}}
rules: [{name: rule, pods: {workload: app}, never: spot}]
