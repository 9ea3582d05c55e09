apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: img}
spec:
  rules:
  - name: r
    match: {any: [{resources: {kinds: [Pod]}}]}
    preconditions:
      all:
      - key: |-
          {{ request.object.spec.containers[0].
          image }}
        operator: Equals
        value: "batch*"
    mutate:
      patchStrategicMerge:
        spec: {tolerations: [{key: capacity, operator: Exists}]}
---
