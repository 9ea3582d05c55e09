# must pass: a bound claim cannot bind to the volume that was not read.
apiVersion: placeproof/v1
kind: Policy
cluster:
  pools:
    general: {cpu: 8, memory: 32Gi}
    cheap: {cpu: 8, memory: 32Gi, spot: true, taints: ["spot=true:NoSchedule"]}
  objects: st.yaml
workloads:
  app: {manifest: app.yaml}
rules:
  - {never: spot}
