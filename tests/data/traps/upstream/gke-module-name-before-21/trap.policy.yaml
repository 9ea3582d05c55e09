# must not pass: before version 21, the module's name waits for no pool.
# must say: nvidia.com/gpu
apiVersion: placeproof/v1
kind: Policy
cluster: infra
workloads:
  app:
    manifest: {apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{name: main, image: x}]}}
rules:
  - {never: gpu}
