# must not pass: GKE taints a GPU pool only if a pool without GPUs was there first, and this one is the cluster's first.
# must say: default-pool
apiVersion: placeproof/v1
kind: Policy
cluster: infra
workloads:
  app:
    manifest: {apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{name: main, image: x}]}}
rules:
  - {name: ordinary pods stay off GPUs, never: gpu}
