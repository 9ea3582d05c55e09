# yaml-language-server: $schema=../../docs/placeproof.schema.json
# Union on EKS with both guards: node affinity from the values, and taints on the spot and GPU pools.
# Start from this one. Point `values` at the files that you deploy, and `cluster` at your own nodes.
apiVersion: placeproof/v1
kind: Policy

cluster: ../../kind-configs/eks.yaml

defaults:
  flyte:
    version: "2.0.43"
    values: [values/eks.yaml, values/spot-toleration.yaml, values/gpu-toleration.yaml]

workloads:
  task:
    flyte:
      task: {cpu: 250m, memory: 256Mi}
    matrix:
      capacity: {steady: {}, thrifty: {interruptible: true}}
  train:
    flyte:
      task: {cpu: 250m, memory: 256Mi, gpu: 1}
  tune:
    flyte:
      task: {cpu: 250m, memory: 256Mi, ray: {workers: {trials: {replicas: 2}}}}
    matrix:
      capacity: {steady: {}, thrifty: {interruptible: true}}

rules:
  - name: non-interruptible pods never land on spot
    pods: {interruptible: false}
    never: spot
  - name: either guard alone would keep them off spot
    pods: {interruptible: false, not: {role: submitter}}
    never: spot
    blockedBy: [taint, affinity]
  # Union builds the submitter outside the task path, so it gets no affinity, even in an interruptible job.
  - name: the taint covers the Ray submitter
    pods: {role: submitter}
    never: spot
    blockedBy: [taint]
  - name: interruptible pods use only spot
    pods: {interruptible: true, not: {role: submitter}}
    only: spot
  - name: GPU pods go only to the accelerator pool
    pods: {requests: nvidia.com/gpu}
    only: gpu
  - name: other pods stay off the accelerator pool
    pods: {not: {requests: nvidia.com/gpu}}
    never: gpu
