# must pass: the unit's values are read, and they tolerate only the taint of another pool.
apiVersion: placeproof/v1
kind: Policy
discover: .
rules:
  - {name: nothing lands on spot, never: spot}
