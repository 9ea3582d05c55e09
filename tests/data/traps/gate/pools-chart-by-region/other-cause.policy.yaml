# must not pass: the confirmation is for a chart that does not render.
# must say: makes pools
apiVersion: placeproof/v1
kind: Policy
discover: .
rules:
  - {name: crit, pods: {critical: true}, never: spot, allowEmpty: true}
ignore: [{doubt: unused-defaults, name: does not render, because: it did not}]
