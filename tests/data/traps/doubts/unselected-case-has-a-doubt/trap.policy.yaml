# must not pass: a placeholder decides whether the selector picks the pod in the other case.
# must say: needs ${ROLE}
apiVersion: placeproof/v1
kind: Policy
cluster:
  provider: eks
  pools:
    general: {cpu: 8, memory: 32Gi}
    cheap: {cpu: 8, memory: 32Gi, spot: true, taints: ["capacity=spot:NoSchedule"]}
workloads:
  app: {manifest: app.yaml}
  plat: {matrix: {env: {prod: {manifest: a.yaml}, dev: {manifest: b.yaml}}}}
rules: [{name: rule, pods: {workload: app, labels: tier=critical}, never: spot}]
