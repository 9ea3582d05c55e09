# must not pass: an empty selector would switch the rule off.
# must say: would leave out every pod
apiVersion: placeproof/v1
kind: Policy
discover: .
rules:
  - {name: a, never: spot, allowEmpty: true, except: [{pods: {}, because: x}]}
