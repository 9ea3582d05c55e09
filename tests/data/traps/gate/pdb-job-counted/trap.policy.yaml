# must fail: one replica under minAvailable 1; a finished Job is no second replica
apiVersion: placeproof/v1
kind: Policy
discover: .
rules:
  - {name: crit, pods: {critical: true}, never: spot, allowEmpty: true}
