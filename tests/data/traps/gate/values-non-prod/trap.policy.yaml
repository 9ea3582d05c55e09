# must fail: values-non-prod.yaml is not for production, so production gets values.yaml.
apiVersion: placeproof/v1
kind: Policy
discover: .
rules:
  - {name: crit, pods: {critical: true}, never: spot, allowEmpty: true}
