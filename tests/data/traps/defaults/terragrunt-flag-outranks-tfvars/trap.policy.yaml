# must not pass: the flag takes the taint away, whatever terraform.tfvars says.
# must say: taint_spot
apiVersion: placeproof/v1
kind: Policy
cluster: infra
workloads:
  app: {manifest: app.yaml}
rules:
  - {never: spot}
