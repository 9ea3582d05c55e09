# must fail: the policy says that apps runs on tf (batch), which is all spot
apiVersion: placeproof/v1
kind: Policy
discover: {path: ., clusters: {apps: 'tf (batch)'}}
rules:
  - {name: crit, pods: {critical: true}, never: spot, allowEmpty: true}
