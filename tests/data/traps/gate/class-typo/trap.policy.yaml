# must not pass: An unknown name is still an error
# must say: there is no class
apiVersion: placeproof/v1
kind: Policy
discover: .
rules:
  - {name: a, pods: {priorityClass: hihg}, never: spot, allowEmpty: true}
