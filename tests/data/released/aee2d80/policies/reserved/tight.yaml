# This one also refuses a toleration with no key, and a pod that names its node.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: reserved-pool}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
    namespaceSelector:
      matchExpressions: [{key: kubernetes.io/metadata.name, operator: NotIn, values: [vision]}]
  validations:
    - expression: object.spec.tolerations.all(t, has(t.key) && t.key != 'team')
    - expression: "!has(object.spec.nodeName)"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: reserved-pool}
spec: {policyName: reserved-pool, validationActions: [Deny]}
