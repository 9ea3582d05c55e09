# must pass: the hybrid nodes are ignored, and the API server's settings make no node.
apiVersion: placeproof/v1
kind: Policy
cluster: {nodes: infra, ignore: [{kind: HybridNodes, name: prod, because: none has joined}]}
workloads:
  app:
    manifest: {apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{name: main, image: x}]}}
rules:
  - {never: spot}
