# yaml-language-server: $schema=../../docs/placeproof.schema.json
# Scenarios fill and scale pools, so they use a Cluster: real kind workers have the host's size.
apiVersion: placeproof/v1
kind: Cluster
provider: eks
pools:
  on-demand: {cpu: 4}
  spot:
    spot: true
    count: 2
    cpu: 4
    taints: ["capacity=spot:NoSchedule"]
  a100:
    resources: {nvidia.com/gpu: 2}
    labels: {nvidia.com/gpu.product: NVIDIA-A100}
    taints: ["nvidia.com/gpu=present:NoSchedule"]
  t4:
    resources: {nvidia.com/gpu: 2}
    labels: {nvidia.com/gpu.product: Tesla-T4}
    taints: ["nvidia.com/gpu=present:NoSchedule"]
