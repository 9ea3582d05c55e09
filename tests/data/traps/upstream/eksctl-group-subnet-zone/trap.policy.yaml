# must not pass: the group names one subnet, so it is not in every zone of the cluster.
# must say: eu-north-1b
apiVersion: placeproof/v1
kind: Policy
cluster: cluster.yaml
workloads:
  app:
    manifest: {apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {nodeSelector: {topology.kubernetes.io/zone: eu-north-1b}, containers: [{name: main, image: x, resources: {limits: {nvidia.com/gpu: 1}}}]}}
rules:
  - {name: training can run beside its volume, can: gpu}
