# must pass: each region gives the value that the chart requires.
apiVersion: placeproof/v1
kind: Policy
discover: .
rules:
  - {name: crit, pods: {critical: true}, never: spot, allowEmpty: true}
ignore: [{doubt: unused-defaults, because: each region has a file}]
