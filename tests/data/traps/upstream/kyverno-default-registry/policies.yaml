apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: batch}
spec:
  rules:
    - name: batch
      match: {any: [{resources: {kinds: [Pod]}}]}
      preconditions:
        all: [{key: "{{ images.containers.main.registry }}", operator: Equals, value: registry.example.com}]
      mutate:
        patchStrategicMerge: {spec: {tolerations: [{key: spot, operator: Exists}]}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: kyverno, namespace: kyverno}
data: {resourceFilters: "[*,kyverno,*]", defaultRegistry: registry.example.com}
