# must not pass: only an isolated workload makes the pool.
# must say: what only trial should see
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
  trial: {manifest: trial.yaml, isolated: true}
scenarios:
- name: s
  steps:
  - scale: {pool: burst, count: 1}
  - {cordon: general}
  - {run: app}
  - expect: {placedOn: burst}
