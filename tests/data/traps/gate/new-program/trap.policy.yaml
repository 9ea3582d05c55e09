# must not pass: a program in the repository makes a node group, and is not read.
# must say: this file describes a node pool
apiVersion: placeproof/v1
kind: Policy
discover: .
rules:
  - {name: nothing lands on spot, never: spot}
