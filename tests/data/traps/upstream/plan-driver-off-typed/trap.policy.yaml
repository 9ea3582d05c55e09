# must pass: the GPU Operator is told to install no driver.
apiVersion: placeproof/v1
kind: Policy
cluster: {nodes: [plan.json, pools.yaml]}
workloads:
  app:
    manifest: {apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{name: main, image: x, resources: {limits: {nvidia.com/gpu: 1}}}]}}
rules:
  - {never: spot}
