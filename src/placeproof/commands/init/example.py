"""The first policy of someone who has given no file."""

POLICY = """\
# A first policy, on a made-up cluster. Run it with `placeproof test --strict`, then make it yours.
apiVersion: placeproof/v1
kind: Policy

cluster: cluster.yaml

# Each takes a file, a folder or a glob too, as in `manifest: ../k8s`.
# The other sources include kustomize, helm, flyte and polyaxon.
workloads:
  web:
    manifest:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        containers: [{name: main, image: web}]
  batch:
    interruptible: true
    manifest:
      apiVersion: v1
      kind: Pod
      metadata: {name: batch}
      spec:
        containers: [{name: main, image: batch}]
        # The toleration allows spot nodes, and the selector insists on them. Remove either to see a failure.
        tolerations: [{key: capacity, value: spot, effect: NoSchedule}]
        nodeSelector: {eks.amazonaws.com/capacityType: SPOT}
  train:
    manifest:
      apiVersion: v1
      kind: Pod
      metadata: {name: train}
      spec:
        containers: [{name: main, image: train, resources: {limits: {nvidia.com/gpu: 1}}}]

rules:
  - name: non-interruptible pods never land on spot
    pods: {interruptible: false}
    never: spot
    blockedBy: [taint]
  - name: interruptible pods use only spot
    pods: {interruptible: true}
    only: spot
  - name: GPU pods go only to GPU nodes
    pods: {requests: nvidia.com/gpu}
    only: gpu
  - name: other pods stay off GPU nodes
    pods: {not: {requests: nvidia.com/gpu}}
    never: gpu
"""

CLUSTER = """\
# Describe your own pools here, or replace this file with the output of `kubectl get nodes -o yaml`.
apiVersion: placeproof/v1
kind: Cluster
provider: eks
pools:
  general: {count: 2}
  cheap:
    spot: true
    taints: ["capacity=spot:NoSchedule"]
  accel:
    resources: {nvidia.com/gpu: 4}
    taints: ["nvidia.com/gpu=present:NoSchedule"]
"""
