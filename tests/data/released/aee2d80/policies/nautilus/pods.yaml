# Any GPU will do.
apiVersion: v1
kind: Pod
metadata: {name: any-gpu}
spec:
  containers:
    - name: main
      image: python:3.12-slim
      resources: {limits: {cpu: 100m, memory: 64Mi, nvidia.com/gpu: 1}}
---
# One product, and no other.
apiVersion: v1
kind: Pod
metadata: {name: rtx-3090}
spec:
  affinity:
    nodeAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        nodeSelectorTerms:
          - matchExpressions:
              - {key: nvidia.com/gpu.product, operator: In, values: [NVIDIA-GeForce-RTX-3090]}
  containers:
    - name: main
      image: python:3.12-slim
      resources: {limits: {cpu: 100m, memory: 64Mi, nvidia.com/gpu: 1}}
---
# A V100 if one is free, else any GPU.
apiVersion: v1
kind: Pod
metadata: {name: v100-if-free}
spec:
  affinity:
    nodeAffinity:
      preferredDuringSchedulingIgnoredDuringExecution:
        - weight: 1
          preference:
            matchExpressions:
              - {key: nvidia.com/gpu.product, operator: In, values: [Tesla-V100-SXM2-32GB]}
  containers:
    - name: main
      image: python:3.12-slim
      resources: {limits: {cpu: 100m, memory: 64Mi, nvidia.com/gpu: 1}}
---
# 100 Gbit/s. A label's value is text, so the number needs its quotes.
apiVersion: v1
kind: Pod
metadata: {name: fast-network}
spec:
  nodeSelector: {nautilus.io/network: "100000"}
  containers:
    - name: main
      image: python:3.12-slim
      resources: {limits: {cpu: 100m, memory: 64Mi}}
---
# In the zone that holds its data.
apiVersion: v1
kind: Pod
metadata: {name: near-the-data}
spec:
  affinity:
    nodeAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        nodeSelectorTerms:
          - matchExpressions:
              - {key: topology.kubernetes.io/zone, operator: In, values: [korea]}
  containers:
    - name: main
      image: python:3.12-slim
      resources: {limits: {cpu: 100m, memory: 64Mi}}
---
# The toleration opens the lab's node, and the selector sends the pod there.
apiVersion: v1
kind: Pod
metadata: {name: lab-member}
spec:
  nodeSelector: {owner: lab}
  tolerations:
    - {key: nautilus.io/reservation, operator: Equal, value: lab, effect: NoSchedule}
  containers:
    - name: main
      image: python:3.12-slim
      resources: {limits: {cpu: 100m, memory: 64Mi, nvidia.com/gpu: 1}}
