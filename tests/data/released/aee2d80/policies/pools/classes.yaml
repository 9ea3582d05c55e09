# A class named default serves the pods that name no class.
apiVersion: cloud.google.com/v1
kind: ComputeClass
metadata: {name: default}
spec:
  nodePoolAutoCreation: {enabled: true}
  priorities: [{machineFamily: n4}, {machineFamily: n2}]
---
apiVersion: cloud.google.com/v1
kind: ComputeClass
metadata: {name: cheap}
spec:
  nodePoolAutoCreation: {enabled: true}
  priorities: [{machineFamily: n4, spot: true}, {machineFamily: n4}]
