# must not pass: a private module is handed the cluster, machine types and SPOT, so it may make spot nodes
# must say: module.burst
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
        containers:
        - name: m
          image: x
rules:
- name: r
  pods:
    workload: app
  never: spot
