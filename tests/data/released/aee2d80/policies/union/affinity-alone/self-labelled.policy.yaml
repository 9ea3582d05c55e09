# yaml-language-server: $schema=../../../docs/placeproof.schema.json
# Affinity with no taint, on self-labelled nodes. It guards the pods that Union builds as tasks, and no others.
apiVersion: placeproof/v1
kind: Policy

cluster: ../../../kind-configs/self-labelled-untainted.yaml

# No provider's label says which nodes are spot, so say it here.
nodeSets:
  spot: union.ai/capacity-type=interruptible

workloads:
  tune:
    flyte: {version: "2.0.43", values: [../values/self-labelled.yaml], task: {ray: {}}}
    matrix:
      capacity: {steady: {}, thrifty: {interruptible: true}}

rules:
  - name: non-interruptible tasks stay on the on-demand pool
    pods: {role: head, interruptible: false}
    only: on-demand
  - name: interruptible tasks use only spot
    pods: {role: head, interruptible: true}
    only: spot
  - name: the Ray submitter never lands on spot
    pods: {role: submitter}
    never: spot
    xfail: the submitter gets no affinity, and only a taint would stop it
  - name: the submitter can land on either kind of node
    pods: {role: submitter}
    can: [spot, on-demand]
    never: gpu
