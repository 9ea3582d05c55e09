# must pass: the policy says on which of the two clusters the pod runs.
apiVersion: placeproof/v1
kind: Policy
discover: {path: ., clusters: {apps: 'tf (web)'}}
rules:
  - {name: crit, pods: {critical: true}, never: spot, allowEmpty: true}
