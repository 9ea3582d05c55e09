# must not pass: only the default size keeps the pod off spot.
# must say: the parameter memory
apiVersion: placeproof/v1
kind: Policy
cluster:
  pools:
    general: {cpu: 8, memory: 32Gi}
    cheap: {cpu: 8, memory: 8Gi, spot: true}
workloads:
  app: {manifest: app.yaml}
rules:
  - {never: spot}
