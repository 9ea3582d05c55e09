# must pass: the pool states that it has no more labels
apiVersion: placeproof/v1
kind: Policy
cluster:
  nodes: infra
  pools:
    plain:
      labels: {}
workloads:
  app:
    manifest:
      apiVersion: v1
      kind: Pod
      metadata:
        name: p
      spec:
        nodeSelector:
          kubernetes.azure.com/fips_enabled: 'true'
        containers:
        - name: m
          image: x
rules:
- name: r
  pods:
    workload: app
  only: fips
