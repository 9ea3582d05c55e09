# must not pass: the update-variant modules add a random suffix to a pool's name, so this selector matches no node.
# must say: gke-nodepool
apiVersion: placeproof/v1
kind: Policy
cluster: infra
workloads:
  app:
    manifest: {apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {nodeSelector: {cloud.google.com/gke-nodepool: batch}, containers: [{name: main, image: x}]}}
rules:
  - {name: runs on the batch pool, only: batch}
