# must not pass: the kubelet will not start with a node-role.kubernetes.io label, so this group has no node.
# must say: node-role.kubernetes.io/ingress
apiVersion: placeproof/v1
kind: Policy
cluster: infra
workloads:
  app:
    manifest: {apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {nodeSelector: {node-role.kubernetes.io/ingress: "true"}, containers: [{name: main, image: x}]}}
rules:
  - {name: runs on the ingress group, only: ingress}
