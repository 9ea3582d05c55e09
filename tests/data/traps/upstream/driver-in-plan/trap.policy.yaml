# must not pass: the plan installs the GPU Operator, so the spot NodePool may offer its GPU.
# must say: can land on the NodePool cheap
apiVersion: placeproof/v1
kind: Policy
cluster: {nodes: [plan.json, pools.yaml]}
workloads:
  app:
    manifest: {apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{name: main, image: x, resources: {limits: {nvidia.com/gpu: 1}}}]}}
rules:
  - {never: spot}
