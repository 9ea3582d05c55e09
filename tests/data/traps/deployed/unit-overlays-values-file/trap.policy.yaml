# must fail: Terragrunt copies the unit's values.yaml over the module's, and it tolerates every taint.
apiVersion: placeproof/v1
kind: Policy
cluster: infra
workloads:
  app: {terraform: live/app}
rules:
  - {name: nothing lands on spot, never: spot}
