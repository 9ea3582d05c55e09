# yaml-language-server: $schema=../../docs/placeproof.schema.json
# An idle notebook on a GPU node keeps that node from scaling down.
apiVersion: placeproof/v1
kind: Policy

cluster: cluster.yaml

workloads:
  hub:
    jupyterhub: {values: [hub-values.yaml]}

rules:
  - name: no profile but the GPU one reaches GPU nodes
    pods: {not: {role: gpu}}
    never: gpu
    blockedBy: [taint]
  - name: the GPU profile gets a GPU node
    pods: {role: gpu}
    can: gpu
