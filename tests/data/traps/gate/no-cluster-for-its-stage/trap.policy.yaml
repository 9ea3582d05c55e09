# must not pass: the pods under qa have no cluster, so nothing shows where they land.
# must say: the workload qa is not judged
apiVersion: placeproof/v1
kind: Policy
discover: .
rules:
  - {never: spot}
