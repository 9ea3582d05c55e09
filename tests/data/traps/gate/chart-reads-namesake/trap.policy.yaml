# must fail: the chart reads files/deploy.sh, and not the folder deploy.
apiVersion: placeproof/v1
kind: Policy
discover: .
rules:
  - {name: crit, pods: {critical: true}, never: spot, allowEmpty: true}
