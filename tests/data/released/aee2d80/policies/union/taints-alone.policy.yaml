# yaml-language-server: $schema=../../docs/placeproof.schema.json
# A taint with no affinity. It keeps every other pod off spot, but a toleration does not attract, and
# without the toleration nothing uses spot at all.
apiVersion: placeproof/v1
kind: Policy

cluster:
  - ../../kind-configs/eks.yaml
  - ../../kind-configs/karpenter.yaml
  - ../../kind-configs/gke.yaml
  - ../../kind-configs/self-labelled.yaml

nodeSets:
  spot: {pool: spot}  # self-labelled nodes have no provider's label to tell by

defaults:
  flyte: {version: "2.0.43", values: [values/unconfigured.yaml]}

workloads:
  steady:
    flyte:
      values: [values/spot-toleration.yaml]
      task: {ray: {}}
  thrifty:
    interruptible: true
    flyte: {}
    matrix:
      values:
        tolerated: {flyte: {values: [values/spot-toleration.yaml]}}
        no-toleration: {}

rules:
  - name: the taint keeps non-interruptible tasks and the Ray submitter off spot
    pods: {workload: steady}
    only: on-demand
  - name: interruptible tasks may use either kind of node
    pods: {variant: tolerated}
    can: [spot, on-demand]
    never: gpu
  - name: interruptible tasks use only spot
    pods: {variant: tolerated}
    only: spot
    xfail: the toleration permits spot, and only affinity would require it
  - name: interruptible tasks reach spot without the toleration
    pods: {variant: no-toleration}
    can: spot
    xfail: nothing tolerates the taint, so the spot pool stands idle
  - name: without the toleration they pay for on-demand
    pods: {variant: no-toleration}
    only: on-demand
