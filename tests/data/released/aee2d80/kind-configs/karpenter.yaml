# An EKS cluster whose nodes Karpenter provisions. The GPU node comes from a capacity reservation.
kind: Cluster
apiVersion: kind.x-k8s.io/v1alpha4
nodes:
  - role: control-plane
  - role: worker
    labels:
      placeproof/pool: on-demand
      karpenter.sh/nodepool: on-demand
      karpenter.sh/capacity-type: on-demand
  - role: worker
    labels:
      placeproof/pool: spot
      karpenter.sh/nodepool: spot
      karpenter.sh/capacity-type: spot
    kubeadmConfigPatches:
      - |
        kind: JoinConfiguration
        nodeRegistration:
          taints:
            - {key: union.ai/capacity-type, value: interruptible, effect: NoSchedule}
  - role: worker
    labels:
      placeproof/pool: gpu
      karpenter.sh/nodepool: gpu
      karpenter.sh/capacity-type: reserved
      karpenter.k8s.aws/instance-gpu-name: t4
      nvidia.com/gpu.count: "1"
    kubeadmConfigPatches:
      - |
        kind: JoinConfiguration
        nodeRegistration:
          taints:
            - {key: dedicated, value: accelerator, effect: NoSchedule}
