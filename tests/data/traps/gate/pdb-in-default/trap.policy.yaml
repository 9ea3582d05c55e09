# must pass: a budget in the namespace default does not cover a listed pod in another.
apiVersion: placeproof/v1
kind: Policy
cluster: infra/pools.yaml
workloads: {db: {manifest: k8s}}
rules:
  - {name: crit, pods: {critical: true}, never: spot, allowEmpty: true}
