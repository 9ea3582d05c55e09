kind: Cluster
apiVersion: kind.x-k8s.io/v1alpha4
nodes:
  - role: control-plane
  - role: worker
    labels: {placeproof/pool: general, eks.amazonaws.com/capacityType: ON_DEMAND, topology.kubernetes.io/zone: a}
  - role: worker
    labels: {placeproof/pool: spot, eks.amazonaws.com/capacityType: SPOT, topology.kubernetes.io/zone: b}
    kubeadmConfigPatches:
      - |
        kind: JoinConfiguration
        nodeRegistration:
          taints: [{key: spot, value: "true", effect: NoSchedule}]
  - role: worker
    labels:
      placeproof/pool: accelerator
      eks.amazonaws.com/capacityType: ON_DEMAND
      topology.kubernetes.io/zone: a
      nvidia.com/gpu.count: "2"
    kubeadmConfigPatches:
      - |
        kind: JoinConfiguration
        nodeRegistration:
          taints: [{key: nvidia.com/gpu, value: present, effect: NoSchedule}]
