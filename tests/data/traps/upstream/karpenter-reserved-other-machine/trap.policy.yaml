# must not pass: nothing shows that the reservation is for a machine with a GPU.
# must say: reservation
apiVersion: placeproof/v1
kind: Policy
cluster: pools.yaml
workloads:
  app:
    manifest: {apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {nodeSelector: {karpenter.sh/capacity-type: reserved}, containers: [{name: main, image: x, resources: {limits: {nvidia.com/gpu: 1}}}]}}
rules:
  - {can: gpu}
