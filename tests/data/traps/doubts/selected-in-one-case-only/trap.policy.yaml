# must pass: the pod tolerates spot only in the case in which the selector does not pick it.
apiVersion: placeproof/v1
kind: Policy
cluster:
  pools:
    general: {cpu: 8, memory: 32Gi}
    cheap: {cpu: 8, memory: 32Gi, spot: true, taints: ["capacity=spot:NoSchedule"]}
workloads:
  app: {manifest: app.yaml}
  plat: {matrix: {env: {prod: {manifest: a.yaml}, dev: {manifest: b.yaml}}}}
rules: [{name: rule, pods: {workload: app, labels: tier=critical}, never: spot}]
