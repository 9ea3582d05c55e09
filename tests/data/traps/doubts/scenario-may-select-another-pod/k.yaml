apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: db}
spec:
  rules:
  - name: r
    match: {any: [{resources: {kinds: [Pod]}}]}
    preconditions: {all: [{key: "{{ request.object.metadata.annotations.role || '' }}", operator: Equals, value: db}]}
    mutate:
      patchStrategicMerge:
        metadata: {labels: {tier: critical}}
        spec: {nodeSelector: {a: b}}
---
