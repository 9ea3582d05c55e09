apiVersion: ray.io/v1
kind: RayCluster
metadata: {name: x}
spec:
  headGroupSpec:
    template: {spec: {containers: [{name: c, image: i}]}}
  workerGroups:
  - {groupName: a, template: {spec: {containers: [{name: c, image: i}]}}}
