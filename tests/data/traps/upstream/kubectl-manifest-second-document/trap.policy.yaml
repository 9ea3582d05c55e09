# must not pass: kubectl_manifest applies only the first document, so the NodePool is never created.
# must say: has no such node
apiVersion: placeproof/v1
kind: Policy
cluster: infra
workloads:
  app:
    manifest: {apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{name: main, image: x, resources: {limits: {nvidia.com/gpu: 1}}}]}}
rules:
  - {name: training can run, can: gpu}
