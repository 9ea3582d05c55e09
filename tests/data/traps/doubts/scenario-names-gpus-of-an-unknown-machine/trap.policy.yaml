# must not pass: the machine type is not known, so the pool may be in the set gpu.
# must say: whether the pool a has GPUs
apiVersion: placeproof/v1
kind: Policy
cluster: eksctl.yaml
workloads:
  app: {manifest: app.yaml}
scenarios:
- name: scenario
  steps:
  - {run: app}
  - expect:
      placedOn: {not: gpu}
