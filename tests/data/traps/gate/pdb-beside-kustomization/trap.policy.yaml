# must not pass: the budget may be deployed, and would make the pod critical.
# must say: beside a kustomization
apiVersion: placeproof/v1
kind: Policy
discover: .
rules:
  - {name: crit, pods: {critical: true}, never: spot, allowEmpty: true}
