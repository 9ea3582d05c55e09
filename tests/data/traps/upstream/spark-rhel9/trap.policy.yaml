# must not pass: the operator runs with no webhook, so the affinity is dropped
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
