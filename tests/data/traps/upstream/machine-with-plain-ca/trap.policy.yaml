# must not pass: a machine is handed the name, the endpoint and the CA of the cluster
# must say: may make nodes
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
