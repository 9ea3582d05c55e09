# must fail: the glob *.yaml does not read the folder deploy.
apiVersion: placeproof/v1
kind: Policy
discover: .
rules:
  - {name: crit, pods: {critical: true}, never: spot, allowEmpty: true}
