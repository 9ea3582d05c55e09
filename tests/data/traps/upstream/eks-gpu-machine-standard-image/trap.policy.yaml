# must not pass: the module's default image has no NVIDIA driver, so these nodes never offer nvidia.com/gpu.
# must say: Insufficient nvidia.com/gpu
apiVersion: placeproof/v1
kind: Policy
cluster: infra
workloads:
  app:
    manifest: {apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{name: main, image: x, resources: {limits: {nvidia.com/gpu: 1}}}]}}
rules:
  - {name: training can run, can: gpu}
