# must not pass: the unit generates a spot node group.
# must say: terragrunt.hcl
apiVersion: placeproof/v1
kind: Policy
cluster: infra
workloads:
  app: {manifest: app.yaml}
rules:
  - {never: spot}
