# must not pass: the operator is given without its webhook, so the affinity is never applied
# must say: land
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
workloads:
  app:
    manifest: a.yaml
rules:
- name: r
  pods:
    workload: app
  never: spot
