# must not pass: Karpenter counts no nvidia.com/gpu on g6f, so it starts none for this pod.
# must say: slice of a GPU
apiVersion: placeproof/v1
kind: Policy
cluster: pools.yaml
workloads:
  app:
    manifest: {apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{name: main, image: x, resources: {limits: {nvidia.com/gpu: 1}}}]}}
rules:
  - {name: inference can run, can: gpu}
