# must not pass: the Secret could hold a toleration.
# must say: takes values from the Secret 'report-settings'
apiVersion: placeproof/v1
kind: Policy
discover: .
rules:
  - {never: spot, allowEmpty: true}
