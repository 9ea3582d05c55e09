# must not pass: once filled, the budget covers the pod
# must say: PodDisruptionBudget
apiVersion: placeproof/v1
kind: Policy
discover: .
rules:
  - {name: crit, pods: {critical: true}, never: spot, allowEmpty: true}
