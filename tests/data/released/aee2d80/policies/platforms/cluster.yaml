# yaml-language-server: $schema=../../docs/placeproof.schema.json
# A pool for steady work, and a tainted one each for spot and for GPUs.
apiVersion: placeproof/v1
kind: Cluster
provider: eks
pools:
  steady:
    resources: {cpu: 16, memory: 64Gi}
  cheap:
    spot: true
    resources: {cpu: 16, memory: 64Gi}
    taints: ["capacity=spot:NoSchedule"]
  t4:
    resources: {cpu: 16, memory: 64Gi, nvidia.com/gpu: 1}
    taints: ["nvidia.com/gpu=present:NoSchedule"]
