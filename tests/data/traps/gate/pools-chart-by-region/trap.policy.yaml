# must pass: each region has its values, and the chart's own make no third cluster.
apiVersion: placeproof/v1
kind: Policy
discover: .
rules:
  - {name: crit, pods: {critical: true}, never: spot, allowEmpty: true}
ignore: [{doubt: unused-defaults, because: each region has a file}]
