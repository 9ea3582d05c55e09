# must fail: both addresses name one cluster, so the policy opens spot there.
apiVersion: placeproof/v1
kind: Policy
cluster:
  pools:
    general: {cpu: 8, memory: 32Gi}
    cheap: {cpu: 8, memory: 32Gi, spot: true, taints: ["spot=true:NoSchedule"]}
workloads:
  app: {manifest: app.yaml}
rules:
  - {never: spot}
