# must not pass: an author may name the RuntimeClass, whose toleration is a placeholder.
# must say: needs ${K}
apiVersion: placeproof/v1
kind: Policy
cluster:
  provider: eks
  pools:
    general: {cpu: 8, memory: 32Gi}
    cheap: {cpu: 8, memory: 32Gi, spot: true, taints: ["capacity=spot:NoSchedule"]}
workloads: {app: {manifest: app.yaml, authorsMaySet: [runtimeClassName]}}
rules: [{name: rule, pods: {workload: app}, never: spot}]
