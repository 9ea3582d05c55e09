# must not pass: the chart may be deployed with neither file of values.
# must say: unused-defaults
apiVersion: placeproof/v1
kind: Policy
discover: .
rules:
  - {name: crit, pods: {critical: true}, never: spot, allowEmpty: true}
