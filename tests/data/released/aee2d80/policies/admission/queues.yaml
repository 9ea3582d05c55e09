# Jobs get on-demand nodes while their quota lasts, and then fall back to spot.
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata: {name: on-demand}
spec:
  nodeLabels: {eks.amazonaws.com/capacityType: ON_DEMAND}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata: {name: spot}
spec:
  nodeLabels: {eks.amazonaws.com/capacityType: SPOT}
  tolerations: [{key: spot, operator: Exists, effect: NoSchedule}]
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: batch}
spec:
  namespaceSelector: {}
  resourceGroups:
    - coveredResources: [cpu, memory]
      flavors:
        - name: on-demand
          resources: [{name: cpu, nominalQuota: 16}, {name: memory, nominalQuota: 64Gi}]
        - name: spot
          resources: [{name: cpu, nominalQuota: 200}, {name: memory, nominalQuota: 800Gi}]
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: batch, namespace: default}
spec: {clusterQueue: batch}
