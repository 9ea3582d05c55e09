# must pass: Terragrunt copies the unit's values.yaml into the module, and it tolerates nothing.
apiVersion: placeproof/v1
kind: Policy
cluster: infra
workloads:
  app: {terraform: live/app}
rules:
  - {name: nothing lands on spot, never: spot}
