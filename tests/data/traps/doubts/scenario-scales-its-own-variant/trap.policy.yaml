# must pass: each variant makes a pool of the same name, and the pod meets only its own.
apiVersion: placeproof/v1
kind: Policy
cluster:
  provider: eks
  pools:
    general: {cpu: 8, memory: 32Gi}
    cheap:
      cpu: 8
      memory: 32Gi
      spot: true
      taints: ['capacity=spot:NoSchedule']
workloads:
  app: {manifest: app.yaml}
  plat:
    matrix:
      env:
        prod: {manifest: a.yaml}
        dev: {manifest: b.yaml}
scenarios:
- name: s
  steps:
  - scale: {pool: burst, count: 1}
  - cordon: [general, cheap]
  - run:
      pods: {workload: plat, variant: dev}
  - expect: {placedOn: onDemand}
