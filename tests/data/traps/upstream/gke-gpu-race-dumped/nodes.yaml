apiVersion: v1
kind: Node
metadata: {name: a, labels: {cloud.google.com/gke-nodepool: accel}}
spec: {taints: [{key: nvidia.com/gpu, value: present, effect: NoSchedule}]}
status: {allocatable: {cpu: "8", memory: 16Gi, pods: "110", nvidia.com/gpu: "1"}}
