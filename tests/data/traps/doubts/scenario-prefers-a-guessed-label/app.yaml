apiVersion: v1
kind: Pod
metadata: {name: app}
spec:
  containers: [{name: main, image: app}]
  affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 100, preference: {matchExpressions: [{key: disk, operator: In, values: [ssd]}]}}, {weight: 10, preference: {matchExpressions: [{key: tier, operator: In, values: [steady]}]}}]}}
