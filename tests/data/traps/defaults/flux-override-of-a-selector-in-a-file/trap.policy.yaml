# must not pass: the absent ConfigMap could set a selector's label, although its key is ingress.
# must say: taken not to override
apiVersion: placeproof/v1
kind: Policy
cluster:
  pools:
    general: {labels: {ingress: "false"}, cpu: 8, memory: 32Gi}
    cheap: {cpu: 8, memory: 32Gi, spot: true, labels: {ingress: "true"}}
workloads:
  app: {manifest: app.yaml}
rules:
  - {never: spot}
