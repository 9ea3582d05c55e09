# must pass: the taint keeps a pod of any size off spot.
apiVersion: placeproof/v1
kind: Policy
cluster:
  pools:
    general: {cpu: 8, memory: 32Gi}
    cheap: {cpu: 8, memory: 8Gi, spot: true, taints: ["spot=true:NoSchedule"]}
workloads:
  app: {manifest: app.yaml}
rules:
  - {never: spot}
