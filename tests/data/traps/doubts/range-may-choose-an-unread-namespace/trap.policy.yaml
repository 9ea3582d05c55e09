# must not pass: an author may choose the namespace, whose label is a placeholder.
# must say: which nothing fills
apiVersion: placeproof/v1
kind: Policy
cluster:
  provider: eks
  pools:
    general: {cpu: 8, memory: 32Gi}
    cheap: {cpu: 8, memory: 32Gi, spot: true, taints: ["capacity=spot:NoSchedule"]}
workloads: {app: {manifest: app.yaml, authorsMaySet: [namespace]}, plat: {manifest: plat.yaml}}
rules: [{name: rule, pods: {workload: app}, never: spot}]
