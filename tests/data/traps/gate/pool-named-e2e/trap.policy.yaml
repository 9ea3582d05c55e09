# must not pass: the untainted spot pool for e2e jobs is on the one cluster
# must say: whether these pools are part of
apiVersion: placeproof/v1
kind: Policy
discover: .
rules:
  - {name: crit, pods: {critical: true}, never: spot, allowEmpty: true}
