# yaml-language-server: $schema=../../docs/placeproof.schema.json
# Union on GKE, with both guards. GKE itself lets pods that ask for a GPU past its GPU taint.
apiVersion: placeproof/v1
kind: Policy

cluster: ../../kind-configs/gke.yaml

defaults:
  flyte:
    version: "2.0.43"
    values: [values/gke.yaml, values/spot-toleration.yaml]

workloads:
  tune:  # a Ray job: its head is built as any task is, and its submitter is not
    flyte:
      task: {ray: {}}
    matrix:
      capacity: {steady: {}, thrifty: {interruptible: true}}
  train:
    flyte:
      task: {gpu: 1, accelerator: T4}
    matrix:
      label:
        gke-label:
          flyte:
            values:
              - config: {k8s: {plugins: {k8s: {gpu-device-node-label: cloud.google.com/gke-accelerator}}}}
        default-label: {}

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
  - name: a task that names a T4 gets one
    pods: {variant: gke-label}
    only: gpu
  - name: Flyte's default device label works on GKE
    pods: {variant: default-label}
    can: gpu
    xfail: the default is k8s.amazonaws.com/accelerator on every cloud, and these nodes do not have it
