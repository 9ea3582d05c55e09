# must fail: prod-eu is deployed, and dev is built on it.
apiVersion: placeproof/v1
kind: Policy
discover: .
rules:
  - {name: crit, pods: {critical: true}, never: spot, allowEmpty: true}
