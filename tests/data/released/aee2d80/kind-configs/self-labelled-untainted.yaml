# The same as self-labelled.yaml, but nobody has tainted the spot pool.
kind: Cluster
apiVersion: kind.x-k8s.io/v1alpha4
nodes:
  - role: control-plane
  - role: worker
    labels:
      placeproof/pool: on-demand
      union.ai/capacity-type: on-demand
  - role: worker
    labels:
      placeproof/pool: spot
      union.ai/capacity-type: interruptible
  - role: worker
    labels:
      placeproof/pool: gpu
      union.ai/capacity-type: on-demand
      nvidia.com/gpu.count: "1"
    kubeadmConfigPatches:
      - |
        kind: JoinConfiguration
        nodeRegistration:
          taints:
            - {key: dedicated, value: accelerator, effect: NoSchedule}
