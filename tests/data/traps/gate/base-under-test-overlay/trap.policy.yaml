# must fail: apps/db is deployed; only a test's overlay removes its toleration
apiVersion: placeproof/v1
kind: Policy
discover: .
rules:
  - {name: crit, pods: {critical: true}, never: spot, allowEmpty: true}
