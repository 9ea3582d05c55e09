# must fail: the NodePool beside Chart.yaml is applied with kubectl
apiVersion: placeproof/v1
kind: Policy
discover: .
rules:
  - {name: crit, pods: {critical: true}, never: spot, allowEmpty: true}
