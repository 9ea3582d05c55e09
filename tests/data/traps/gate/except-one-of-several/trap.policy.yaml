# must pass under --strict: the exception is needed on a
apiVersion: placeproof/v1
kind: Policy
discover: .
rules:
  - {name: a, pods: {critical: true}, never: spot, allowEmpty: true, except: [{pods: {name: db}, because: x}]}
