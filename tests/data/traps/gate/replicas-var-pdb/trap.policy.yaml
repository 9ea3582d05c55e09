# must not pass: once filled, one replica is all that the budget allows.
# must say: depends on its replicas
apiVersion: placeproof/v1
kind: Policy
discover: .
rules:
  - {name: crit, pods: {critical: true}, never: spot, allowEmpty: true}
