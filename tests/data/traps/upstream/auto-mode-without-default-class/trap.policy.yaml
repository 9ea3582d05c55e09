# must not pass: with no built-in NodePool, EKS makes no NodeClass named default.
# must say: only with a built-in NodePool
apiVersion: placeproof/v1
kind: Policy
cluster: {nodes: [infra, pools.yaml]}
workloads:
  app:
    manifest: {apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{name: main, image: x}]}}
rules:
  - {can: plain}
