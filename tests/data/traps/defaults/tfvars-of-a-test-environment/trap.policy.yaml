# must not pass: the environment named test takes the taint away.
# must say: taint_spot
apiVersion: placeproof/v1
kind: Policy
cluster: infra
workloads:
  app: {manifest: app.yaml}
rules:
  - {never: spot}
