# must pass: the other module names the cluster's only in a comment.
apiVersion: placeproof/v1
kind: Policy
cluster: modules/eks
workloads:
  app: {manifest: app.yaml}
rules:
  - {never: spot}
