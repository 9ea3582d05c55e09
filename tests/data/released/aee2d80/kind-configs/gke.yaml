# A GKE Standard cluster. Only spot nodes have a capacity label, and GKE taints the GPU pool itself.
kind: Cluster
apiVersion: kind.x-k8s.io/v1alpha4
nodes:
  - role: control-plane
  - role: worker
    labels:
      placeproof/pool: on-demand
      cloud.google.com/gke-nodepool: on-demand
  - role: worker
    labels:
      placeproof/pool: spot
      cloud.google.com/gke-nodepool: spot
      cloud.google.com/gke-spot: "true"
      cloud.google.com/gke-provisioning: spot
    kubeadmConfigPatches:
      - |
        kind: JoinConfiguration
        nodeRegistration:
          taints:
            - {key: union.ai/capacity-type, value: interruptible, effect: NoSchedule}
  - role: worker
    labels:
      placeproof/pool: gpu
      cloud.google.com/gke-nodepool: gpu
      cloud.google.com/gke-accelerator: nvidia-tesla-t4
      nvidia.com/gpu.count: "1"
    kubeadmConfigPatches:
      - |
        kind: JoinConfiguration
        nodeRegistration:
          taints:
            - {key: nvidia.com/gpu, value: present, effect: NoSchedule}
