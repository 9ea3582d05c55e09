# An AKS cluster. AKS taints every spot pool itself, so there is no untainted variant.
kind: Cluster
apiVersion: kind.x-k8s.io/v1alpha4
nodes:
  - role: control-plane
  - role: worker
    labels:
      placeproof/pool: on-demand
      kubernetes.azure.com/agentpool: ondemand
      kubernetes.azure.com/priority: regular
  - role: worker
    labels:
      placeproof/pool: spot
      kubernetes.azure.com/agentpool: spot
      kubernetes.azure.com/priority: spot
      kubernetes.azure.com/scalesetpriority: spot
    kubeadmConfigPatches:
      - |
        kind: JoinConfiguration
        nodeRegistration:
          taints:
            - {key: kubernetes.azure.com/scalesetpriority, value: spot, effect: NoSchedule}
  - role: worker
    labels:
      placeproof/pool: gpu
      kubernetes.azure.com/agentpool: gpu
      kubernetes.azure.com/priority: regular
      kubernetes.azure.com/accelerator: nvidia
      nvidia.com/gpu.count: "1"
    kubeadmConfigPatches:
      - |
        kind: JoinConfiguration
        nodeRegistration:
          taints:
            - {key: dedicated, value: accelerator, effect: NoSchedule}
