# Only a pod with a GPU may tolerate the accelerator pool's taint. A toleration with no key matches it too.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: gpu-guard}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
  validations:
    - expression: >-
        object.spec.containers.exists(c, c.?resources.?limits['nvidia.com/gpu'].orValue('0') != '0')
        || object.spec.tolerations.all(t, has(t.key) && t.key != 'dedicated')
      message: only a pod that asks for a GPU may tolerate the accelerator pool's taint
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: gpu-guard}
spec: {policyName: gpu-guard, validationActions: [Deny]}
