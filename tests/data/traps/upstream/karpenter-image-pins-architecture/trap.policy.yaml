# must not pass: the node class has only an x86 image, so Karpenter starts no Arm node.
# must say: arm64
apiVersion: placeproof/v1
kind: Policy
cluster: pools.yaml
workloads:
  app:
    manifest: {apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {nodeSelector: {kubernetes.io/arch: arm64}, containers: [{name: main, image: x}]}}
rules:
  - {name: the Arm build can run, can: general}
