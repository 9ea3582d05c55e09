# yaml-language-server: $schema=../../docs/placeproof.schema.json
# Union on AKS, with both guards. AKS taints spot pools whether you ask or not, so the toleration is
# not optional here.
apiVersion: placeproof/v1
kind: Policy

cluster: ../../kind-configs/aks.yaml

defaults:
  flyte:
    version: "2.0.43"
    values: [values/aks.yaml, values/aks-toleration.yaml]

workloads:
  tune:  # a Ray job: its head is built as any task is, and its submitter is not
    flyte:
      task: {ray: {}}
    matrix:
      capacity: {steady: {}, thrifty: {interruptible: true}}

rules:
  - name: both guards keep non-interruptible tasks off spot
    pods: {workload: tune, role: head, interruptible: false}
    never: spot
    blockedBy: [taint, affinity]
  - name: interruptible tasks use only spot
    pods: {workload: tune, role: head, interruptible: true}
    only: spot
  - name: taints keep the Ray submitter on the on-demand pool
    pods: {role: submitter}
    only: on-demand
  - name: tasks with no GPU stay off the GPU pool
    pods: {workload: tune}
    never: gpu
