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
apiVersion: kyverno.io/v2
kind: PolicyException
metadata: {name: e, namespace: shop}
spec:
  exceptions: [{policyName: guard, ruleNames: [add]}]
  match: {any: [{resources: {kinds: [Pod], namespaces: [shop], names: ["web*"]}}]}
