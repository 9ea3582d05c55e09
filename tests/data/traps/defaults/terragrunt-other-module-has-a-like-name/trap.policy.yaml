# must pass: the unit's module never calls the cluster's.
apiVersion: placeproof/v1
kind: Policy
cluster: modules/eks
workloads:
  app: {manifest: app.yaml}
rules:
  - {never: spot}
