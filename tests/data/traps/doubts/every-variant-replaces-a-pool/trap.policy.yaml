# must pass: each variant deploys the cluster's NodePool again, with a taint.
apiVersion: placeproof/v1
kind: Policy
cluster:
  nodes: np.yaml
  pools:
    general: {cpu: 8, memory: 32Gi}
workloads:
  app: {manifest: app.yaml}
  plat: {matrix: {env: {prod: {manifest: a.yaml}, dev: {manifest: b.yaml}}}}
rules: [{name: s, never: spot}]
