# must not pass: the annotations may hold do-not-disrupt
# must say: which nothing fills
apiVersion: placeproof/v1
kind: Policy
discover: .
rules:
  - {name: crit, pods: {critical: true}, never: spot, allowEmpty: true}
