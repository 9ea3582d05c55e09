# must not pass: the NodePool names a node class that does not exist, so it is never ready.
# must say: EC2NodeClass 'gpu'
apiVersion: placeproof/v1
kind: Policy
cluster: pools.yaml
workloads:
  app:
    manifest: {apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{name: main, image: x, resources: {limits: {nvidia.com/gpu: 1}}}]}}
rules:
  - {name: training can run, can: gpu}
