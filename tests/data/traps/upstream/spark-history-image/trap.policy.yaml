# must not pass: the Deployment is a history server on the Spark image of the project, not the operator; the executors tolerate spot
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
      labels:
        tier: cheap
      taints:
      - spot=true:NoSchedule
workloads:
  app:
    manifest: a.yaml
rules:
- name: r
  pods:
    workload: app
  never: spot
