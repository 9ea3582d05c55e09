apiVersion: placeproof/v1
kind: Snapshot
kubernetes: 1.34.3
---
apiVersion: v1
kind: Node
metadata: {name: steady, labels: {tier: steady}}
status: {allocatable: {cpu: "4", memory: 16Gi, pods: "110"}}
---
apiVersion: v1
kind: Node
metadata: {name: cheap, labels: {eks.amazonaws.com/capacityType: SPOT}}
status: {allocatable: {cpu: "4", memory: 16Gi, pods: "110"}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: hooks}
webhooks:
  - name: pods.example.com
    rules: [{apiGroups: [""], operations: [CREATE], resources: [pods]}]
