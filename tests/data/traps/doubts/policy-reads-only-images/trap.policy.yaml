# must pass: images.containers holds the images alone, and the placeholder is in no image.
apiVersion: placeproof/v1
kind: Policy
cluster:
  provider: eks
  pools:
    general: {cpu: 8, memory: 32Gi}
    cheap: {cpu: 8, memory: 32Gi, spot: true, taints: ["capacity=spot:NoSchedule"]}
  objects: [k.yaml]
workloads: {app: {manifest: app.yaml}}
rules: [{name: s, never: spot}]
