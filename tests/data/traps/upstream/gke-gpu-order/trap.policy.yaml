# must not pass: the default pool is removed, and the CPU pool is made after the GPU pool, which is then not tainted
# must say: can land on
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
  never: gpu
