# must not pass: Karpenter does not know the label accelerator, so it starts no node for this pod.
# must say: does not know the label accelerator
apiVersion: placeproof/v1
kind: Policy
cluster: pools.yaml
workloads:
  app:
    manifest: {apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {nodeSelector: {accelerator: nvidia}, containers: [{name: main, image: x, resources: {limits: {nvidia.com/gpu: 1}}}]}}
rules:
  - {name: training can run, can: gpu}
