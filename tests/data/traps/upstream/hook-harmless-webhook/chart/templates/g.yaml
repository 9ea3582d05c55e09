apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: op
  annotations:
    helm.sh/hook: post-upgrade
    helm.sh/hook-delete-policy: before-hook-creation
webhooks:
- name: widgets.example.com
  admissionReviewVersions:
  - v1
  sideEffects: None
  clientConfig:
    caBundle: YQ==
    service:
      name: op
      namespace: default
  rules:
  - apiGroups:
    - example.com
    apiVersions:
    - v1
    operations:
    - CREATE
    resources:
    - widgets
