# must not pass: with initial_node_count = 0 there is no default pool, and the only pool is tainted.
# must say: team=batch
apiVersion: placeproof/v1
kind: Policy
cluster: infra
workloads:
  web: {manifest: apps/web.yaml}
rules:
  - {name: the web pod has somewhere to run, can: onDemand}
