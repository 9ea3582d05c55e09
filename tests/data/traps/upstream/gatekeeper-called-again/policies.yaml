apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: batch}
spec:
  rules:
    - name: batch
      match: {any: [{resources: {kinds: [Pod]}}]}
      mutate:
        patchStrategicMerge: {metadata: {labels: {class: batch}}}
---
apiVersion: mutations.gatekeeper.sh/v1
kind: ModifySet
metadata: {name: spot}
spec:
  applyTo: [{groups: [""], versions: [v1], kinds: [Pod]}]
  match: {labelSelector: {matchLabels: {class: batch}}}
  location: spec.tolerations
  parameters: {values: {fromList: [{key: spot, operator: Exists}]}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: gatekeeper-mutating-webhook-configuration}
webhooks:
  - name: mutation.gatekeeper.sh
    reinvocationPolicy: IfNeeded
    rules: [{apiGroups: ["*"], operations: [CREATE], resources: ["*"]}]
