apiVersion: v1
kind: ResourceQuota
metadata: {name: gpus, namespace: default}
spec:
  hard: {requests.nvidia.com/gpu: 2}
