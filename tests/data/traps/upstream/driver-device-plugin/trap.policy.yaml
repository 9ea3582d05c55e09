# must not pass: AKS installs no driver, and the device plugin is none
# must say: no GPU driver
apiVersion: placeproof/v1
kind: Policy
cluster: infra
workloads:
  app:
    manifest:
      apiVersion: v1
      kind: Pod
      metadata:
        name: p
      spec:
        containers:
        - name: m
          image: x
          resources:
            limits:
              nvidia.com/gpu: 1
  plugin:
    manifest:
      apiVersion: apps/v1
      kind: DaemonSet
      metadata:
        name: nvidia-device-plugin
      spec:
        selector:
          matchLabels:
            a: b
        template:
          metadata:
            labels:
              a: b
          spec:
            containers:
            - name: p
              image: nvcr.io/nvidia/k8s-device-plugin:v0.17.0
              env:
              - name: NVIDIA_DRIVER_CAPABILITIES
                value: compute,utility
rules:
- name: r
  pods:
    workload: app
  can: gpu
