# must not pass: the unit takes the taint away through two modules, of which one cannot be loaded.
# must say: taint_spot
apiVersion: placeproof/v1
kind: Policy
cluster: modules/eks
workloads:
  app: {manifest: app.yaml}
rules:
  - {never: spot}
