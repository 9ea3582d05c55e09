# must fail: no choice in the glob reads db.yaml.
apiVersion: placeproof/v1
kind: Policy
discover: .
rules:
  - {name: crit, pods: {critical: true}, never: spot, allowEmpty: true}
