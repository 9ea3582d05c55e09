# must not pass: only helm test creates the class
# must say: may not be on the cluster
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
        priorityClassName: high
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
  can: general
