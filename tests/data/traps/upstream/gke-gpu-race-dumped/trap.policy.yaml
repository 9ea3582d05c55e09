# must pass: the dump shows that the GPU pool did get its taint.
apiVersion: placeproof/v1
kind: Policy
cluster: {nodes: [infra, nodes.yaml]}
workloads:
  app:
    manifest: {apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{name: main, image: x}]}}
rules:
  - {never: gpu}
