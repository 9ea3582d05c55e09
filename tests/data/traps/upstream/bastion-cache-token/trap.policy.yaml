# must pass: a bastion is handed only the token of a cache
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
