# must pass: the unit deploys a network, whose module cannot be loaded.
apiVersion: placeproof/v1
kind: Policy
cluster: modules/eks
workloads:
  app: {manifest: app.yaml}
rules:
  - {never: spot}
