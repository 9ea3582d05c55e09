# must not pass: the environment named test takes the taint away.
# must say: taint_spot
apiVersion: placeproof/v1
kind: Policy
cluster: modules/eks
workloads:
  app: {manifest: app.yaml}
rules:
  - {never: spot}
