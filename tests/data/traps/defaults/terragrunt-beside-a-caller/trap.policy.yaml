# must not pass: the unit takes the taint away through the module that calls this one.
# must say: taint_spot
apiVersion: placeproof/v1
kind: Policy
cluster: infra
workloads:
  app: {manifest: app.yaml}
rules:
  - {never: spot}
