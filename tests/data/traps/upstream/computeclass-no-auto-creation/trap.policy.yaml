# must not pass: nodePoolAutoCreation is off by default, and no pool belongs to this class, so the pod has no node.
# must say: named 'batch'
apiVersion: placeproof/v1
kind: Policy
cluster: {nodes: [infra, class.yaml]}
workloads:
  app:
    manifest: {apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {nodeSelector: {cloud.google.com/compute-class: batch}, containers: [{name: main, image: x}]}}
rules:
  - {name: batch can run, can: batch}
