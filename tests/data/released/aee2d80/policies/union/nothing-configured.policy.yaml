# yaml-language-server: $schema=../../docs/placeproof.schema.json
# With no affinity and no taint, `interruptible` changes nothing about where a task runs.
apiVersion: placeproof/v1
kind: Policy

cluster:
  - ../../kind-configs/eks-untainted.yaml
  - ../../kind-configs/karpenter-untainted.yaml
  - ../../kind-configs/gke-untainted.yaml
  - ../../kind-configs/self-labelled-untainted.yaml

nodeSets:
  spot: {pool: spot}  # self-labelled nodes have no provider's label to tell by

workloads:
  task:
    flyte: {version: "2.0.43", values: [values/unconfigured.yaml]}
    matrix:
      capacity: {steady: {}, thrifty: {interruptible: true}}

rules:
  - name: non-interruptible tasks never land on spot
    pods: {interruptible: false}
    never: spot
    xfail: Union has not been told which nodes are spot
  - name: every task can land on either kind of node
    can: [spot, on-demand]
    never: gpu
