# must pass: the unit deploys a network.
apiVersion: placeproof/v1
kind: Policy
cluster: infra
workloads:
  app: {manifest: app.yaml}
rules:
  - {never: spot}
