apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: img}
spec:
  rules:
  - name: r
    match: {any: [{resources: {kinds: [Pod]}}]}
    preconditions: {all: [{key: "{{ contains(to_string(request.object.spec.containers[].*), 'batch') }}", operator: Equals, value: true}]}
    mutate:
      patchStrategicMerge:
        spec: {tolerations: [{key: capacity, operator: Exists}]}
---
