# must pass: whether it is there or not, this webhook sees no pod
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
    helm:
      chart: chart
rules:
- name: r
  pods:
    workload: app
  never: spot
