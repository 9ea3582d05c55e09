# must pass: subnet_name is required in aci_connector_linux, and the virtual nodes are ignored
apiVersion: placeproof/v1
kind: Policy
cluster:
  nodes: infra
  ignore:
  - kind: VirtualNodes
    name: c
    because: tainted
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
  can: sys
