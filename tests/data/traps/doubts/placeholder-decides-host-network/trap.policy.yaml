# must not pass: the policy may set hostNetwork, which the namespace refuses.
# must say: needs ${ROLE}
apiVersion: placeproof/v1
kind: Policy
cluster:
  provider: eks
  pools:
    general: {cpu: 8, memory: 32Gi}
    cheap: {cpu: 8, memory: 32Gi, spot: true, taints: ["capacity=spot:NoSchedule"]}
  objects: [k.yaml]
workloads: {app: {manifest: app.yaml}}
rules: [{name: rule, can: general}]
