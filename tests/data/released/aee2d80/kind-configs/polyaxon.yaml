# An EKS-like cluster for Polyaxon: open on-demand nodes, tainted spot nodes, and tainted GPU nodes.
kind: Cluster
apiVersion: kind.x-k8s.io/v1alpha4
nodes:
  - role: control-plane
  - role: worker
    labels:
      placeproof/pool: on-demand
      eks.amazonaws.com/capacityType: ON_DEMAND
  - role: worker
    labels:
      placeproof/pool: spot
      eks.amazonaws.com/capacityType: SPOT
    kubeadmConfigPatches:
      - |
        kind: JoinConfiguration
        nodeRegistration:
          taints:
            - {key: capacity, value: spot, effect: NoSchedule}
  - role: worker
    labels:
      placeproof/pool: gpu
      eks.amazonaws.com/capacityType: ON_DEMAND
      platform.polyaxon.com/accelerator-pool: gpu
      nvidia.com/gpu.count: "4"
    kubeadmConfigPatches:
      - |
        kind: JoinConfiguration
        nodeRegistration:
          taints:
            - {key: dedicated, value: accelerator, effect: NoSchedule}
