# yaml-language-server: $schema=../../docs/placeproof.schema.json
# A made-up research cluster with the label and taint keys of NRP Nautilus. Network speed is in Mbit/s.
apiVersion: placeproof/v1
kind: Cluster
pools:
  campus:
    zones: [ucsd]
    labels: {nautilus.io/network: "10000"}
  backbone:
    zones: [ucsd]
    labels: {nautilus.io/network: "100000"}
  korea:
    zones: [korea]
    labels: {nautilus.io/network: "10000"}
  gtx-1080:
    zones: [ucsd]
    resources: {nvidia.com/gpu: 8}
    labels: {nvidia.com/gpu.product: NVIDIA-GeForce-GTX-1080, nautilus.io/network: "10000"}
  rtx-3090:
    zones: [ucsd]
    resources: {nvidia.com/gpu: 8}
    labels: {nvidia.com/gpu.product: NVIDIA-GeForce-RTX-3090, nautilus.io/network: "10000"}
  v100:
    zones: [unl]
    resources: {nvidia.com/gpu: 8}
    labels: {nvidia.com/gpu.product: Tesla-V100-SXM2-32GB, nautilus.io/network: "100000"}
  reserved: # one lab's own node
    zones: [ucsd]
    resources: {nvidia.com/gpu: 8}
    labels: {nvidia.com/gpu.product: NVIDIA-GeForce-RTX-3090, nautilus.io/network: "100000", owner: lab}
    taints: ["nautilus.io/reservation=lab:NoSchedule"]
