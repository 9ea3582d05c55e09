# must pass: the class and its Deployment come and go together; at worst unproven, never failed
apiVersion: placeproof/v1
kind: Policy
cluster:
  provider: eks
  pools:
    general:
      labels:
        tier: steady
    cheap:
      spot: true
      labels:
        tier: cheap
      taints:
      - spot=true:NoSchedule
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
  c:
    manifest: ks.yaml
rules:
- name: r
  pods:
    workload: c
  never: spot
