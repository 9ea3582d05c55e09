# must fail: a pod that names no namespace is applied with the budget of its workload.
apiVersion: placeproof/v1
kind: Policy
cluster: infra/pools.yaml
workloads: {db: {manifest: k8s}}
rules:
  - {name: crit, pods: {critical: true}, never: spot, allowEmpty: true}
