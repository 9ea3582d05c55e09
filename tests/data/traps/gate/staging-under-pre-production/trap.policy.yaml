# must fail: only pre-production patches what staging runs.
apiVersion: placeproof/v1
kind: Policy
discover: .
rules:
  - {name: crit, pods: {critical: true}, never: spot, allowEmpty: true}
