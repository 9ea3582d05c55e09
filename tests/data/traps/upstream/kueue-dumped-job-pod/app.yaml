apiVersion: v1
kind: Pod
metadata:
  name: etl-abcde
  generateName: etl-
  namespace: ml
  uid: 11111111-1111-1111-1111-111111111111
  resourceVersion: "5"
  creationTimestamp: "2026-01-01T00:00:00Z"
  labels: {a: b}
  ownerReferences: [{apiVersion: batch/v1, kind: Job, name: etl, uid: 21111111-1111-1111-1111-111111111111, controller: true}]
spec: {nodeSelector: {tier: steady}, containers: [{name: main, image: x, resources: {requests: {cpu: 1}}}]}
status: {phase: Running}
