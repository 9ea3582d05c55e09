apiVersion: v1
kind: Pod
metadata: {name: x}
spec:
  containers: [{name: main, image: app}]

---
apiVersion: v1
kind: Namespace
metadata: {name: batch, labels: {spot: "${K}"}}
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: p}
spec:
  rules:
  - name: r
    match: {any: [{resources: {kinds: [Pod], namespaceSelector: {matchLabels: {spot: ok}}}}]}
    mutate:
      patchStrategicMerge:
        metadata: {labels: {tier: critical}}
        spec: {tolerations: [{key: capacity, operator: Exists}]}
