apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: guard
  annotations: {pod-policies.kyverno.io/autogen-controllers: none}
spec:
  rules:
    - name: add
      match: {any: [{resources: {kinds: [Pod]}}]}
      
      mutate: {patchStrategicMerge: {spec: {nodeSelector: {tier: steady}}}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: kyverno, namespace: kyverno}
data: {resourceFilters: "[*/*,shop,*]"}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: policy-lists, namespace: kyverno}
data: {excludeUsernames: "system:kube-scheduler"}
