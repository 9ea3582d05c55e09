apiVersion: placeproof/v1
kind: Cluster
provider: eks
pools:
  steady: {resources: {cpu: 16, memory: 64Gi}, labels: {pool: steady}}
  cheap:
    spot: true
    resources: {cpu: 16, memory: 64Gi}
    labels: {pool: cheap}
    taints: ["capacity=spot:NoSchedule"]
