apiVersion: cloud.google.com/v1
kind: ComputeClass
metadata:
  name: default
spec:
  nodePoolAutoCreation:
    enabled: true
  priorities:
  - machineFamily: n4
