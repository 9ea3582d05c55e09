# must pass: the webhook sees no pods, and only its certificate differs between two renders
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
