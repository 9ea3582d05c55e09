# An EKS cluster with managed node groups.
kind: Cluster
apiVersion: kind.x-k8s.io/v1alpha4
nodes:
  - role: control-plane
  - role: worker
    labels:
      placeproof/pool: on-demand
      eks.amazonaws.com/nodegroup: on-demand
      eks.amazonaws.com/capacityType: ON_DEMAND
  - role: worker
    labels:
      placeproof/pool: spot
      eks.amazonaws.com/nodegroup: spot
      eks.amazonaws.com/capacityType: SPOT
    kubeadmConfigPatches:
      - |
        kind: JoinConfiguration
        nodeRegistration:
          taints:
            - {key: union.ai/capacity-type, value: interruptible, effect: NoSchedule}
  - role: worker
    labels:
      placeproof/pool: gpu
      eks.amazonaws.com/nodegroup: gpu
      eks.amazonaws.com/capacityType: ON_DEMAND
      nvidia.com/gpu.count: "1"
    kubeadmConfigPatches:
      - |
        kind: JoinConfiguration
        nodeRegistration:
          taints:
            - {key: dedicated, value: accelerator, effect: NoSchedule}
