# must pass: a listed pod that names the namespace default has no budget of another.
apiVersion: placeproof/v1
kind: Policy
cluster: infra/pools.yaml
workloads: {db: {manifest: k8s}}
rules:
  - {name: crit, pods: {critical: true}, never: spot, allowEmpty: true}
