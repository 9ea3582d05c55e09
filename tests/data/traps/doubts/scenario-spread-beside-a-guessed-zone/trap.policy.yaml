# must pass: the pod's affinity rules out the pool whose zones are guessed.
apiVersion: placeproof/v1
kind: Policy
cluster:
  nodes: eksctl.yaml
  pools:
    general:
      cpu: 8
      memory: 32Gi
      count: 2
      zones: [a, b]
workloads:
  app: {manifest: app.yaml}
scenarios:
- name: holds
  steps:
  - {run: app}
  - expect: {placedOn: general}
