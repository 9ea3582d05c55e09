# must not pass: without efaEnabled the nodes get no EFA interface, so a pod that asks for one has no node.
# must say: vpc.amazonaws.com/efa
apiVersion: placeproof/v1
kind: Policy
cluster: cluster.yaml
workloads:
  app:
    manifest: {apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{name: main, image: x, resources: {limits: {nvidia.com/gpu: 8, vpc.amazonaws.com/efa: 32}}}]}}
rules:
  - {name: training can run, can: gpu}
