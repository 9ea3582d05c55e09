apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: p}
spec:
  rules:
  - name: r
    match: {any: [{resources: {kinds: [Pod]}}]}
    preconditions: {all: [{key: "{{ request.object.metadata.annotations.role || '' }}", operator: Equals, value: db}]}
    mutate:
      patchStrategicMerge:
        spec: {hostNetwork: true}
---
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata: {name: gv}
handler: gv
scheduling: {tolerations: [{key: capacity, operator: Exists}]}
---
apiVersion: v1
kind: Namespace
metadata: {name: a, labels: {pod-security.kubernetes.io/enforce: baseline}}
