apiVersion: v1
kind: Pod
metadata: {name: x}
spec:
  containers: [{name: main, image: app}]

---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata: {name: cheap}
spec: {nodeLabels: {pool: "${POOL}"}}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: overnight}
spec:
  namespaceSelector: {}
  resourceGroups:
    - coveredResources: [cpu, memory]
      flavors:
        - name: cheap
          resources: [{name: cpu, nominalQuota: 24}, {name: memory, nominalQuota: 96Gi}]
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: "overnight", namespace: "default"}
spec: {clusterQueue: overnight}
---
