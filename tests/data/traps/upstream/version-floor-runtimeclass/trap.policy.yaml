# must not pass: GKE upgrades past 1.30, and then the RuntimeClass tolerates spot
# must say: as its code allows
apiVersion: placeproof/v1
kind: Policy
cluster: infra
workloads:
  app:
    manifest:
      apiVersion: v1
      kind: Pod
      metadata:
        name: p
      spec:
        runtimeClassName: fast
        containers:
        - name: m
          image: x
  c:
    helm:
      chart: chart
rules:
- name: r
  pods:
    workload: app
  never: spot
