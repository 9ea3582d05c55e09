# must fail: Terragrunt copies web.tf into the module, and its release tolerates every taint.
apiVersion: placeproof/v1
kind: Policy
discover: .
rules:
  - {name: nothing lands on spot, never: spot}
