# must pass: a policy that only validates cannot open spot, wherever it goes.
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
