# must not pass: sed fills NODE_POOL
# must say: may be a placeholder
apiVersion: placeproof/v1
kind: Policy
discover: .
rules:
  - {name: crit, pods: {critical: true}, never: spot, allowEmpty: true}
