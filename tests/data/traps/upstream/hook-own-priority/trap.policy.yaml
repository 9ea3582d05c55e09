# must pass: Helm deletes hooks only after all of the event have run, so the class is there for its Job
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
    helm:
      chart: chart
rules:
- name: r
  pods:
    workload: app
  never: spot
