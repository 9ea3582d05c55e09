# yaml-language-server: $schema=../../docs/placeproof.schema.json
# Union on nodes that Karpenter provisions, with both guards.
apiVersion: placeproof/v1
kind: Policy

cluster: ../../kind-configs/karpenter.yaml

defaults:
  flyte:
    version: "2.0.43"
    values: [values/karpenter.yaml, values/spot-toleration.yaml, values/gpu-toleration.yaml]

workloads:
  tune:  # a Ray job: its head is built as any task is, and its submitter is not
    flyte:
      task: {ray: {}}
    matrix:
      capacity: {steady: {}, thrifty: {interruptible: true}}
  train:
    flyte:
      task: {gpu: 1}
    matrix:
      requirement:
        with-reserved: {}
        on-demand-only:
          flyte:
            values:
              - config: {k8s: {plugins: {k8s: {non-interruptible-node-selector-requirement: {values: [on-demand]}}}}}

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
  - name: GPU tasks use the reserved node
    pods: {variant: with-reserved}
    only: gpu
  - name: asking for on-demand alone is enough
    pods: {variant: on-demand-only}
    can: gpu
    xfail: a reserved node's capacity type is not on-demand, so the task waits beside a node that is paid for
