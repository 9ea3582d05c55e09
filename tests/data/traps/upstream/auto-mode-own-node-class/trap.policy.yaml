# must pass: one NodePool has its NodeClass, and EKS makes the one named default.
apiVersion: placeproof/v1
kind: Policy
cluster: pools.yaml
workloads:
  app:
    manifest: {apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{name: main, image: x}]}}
rules:
  - {can: general}
  - {can: plain}
