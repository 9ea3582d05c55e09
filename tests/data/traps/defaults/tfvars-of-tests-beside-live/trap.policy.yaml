# must pass: the file is a test's, and no environment's.
apiVersion: placeproof/v1
kind: Policy
cluster: modules/eks
workloads:
  app: {manifest: app.yaml}
rules:
  - {never: spot}
