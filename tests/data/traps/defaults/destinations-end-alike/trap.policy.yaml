# must fail: the guard goes to the cluster of another account.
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
