# yaml-language-server: $schema=../../docs/placeproof.schema.json
# Each Polyaxon preset on its own, and two presets that look right and are not.
apiVersion: placeproof/v1
kind: Policy

cluster: ../../kind-configs/polyaxon.yaml

nodeSets:
  accelerators: platform.polyaxon.com/accelerator-pool=gpu

workloads:
  plain:
    polyaxon: {operation: operations/train.yaml}
  gpu-batch:
    polyaxon: {savedPresets: [presets/gpu-batch.yaml]}
    matrix:
      run:
        job: {polyaxon: {operation: operations/train.yaml}}
        distributed: {polyaxon: {operation: operations/distributed.yaml}}
  interruptible:
    interruptible: true
    polyaxon: {operation: operations/train.yaml, savedPresets: [presets/interruptible-training.yaml]}
  too-many-gpus:
    polyaxon:
      operation: operations/train.yaml
      savedPresets: [presets/gpu-batch.yaml, {resources: {gpu: 8}}]
  toleration-only:
    polyaxon: {operation: operations/train.yaml, savedPresets: [broken/toleration-only.yaml]}
  tolerate-everything:
    polyaxon: {operation: operations/train.yaml, savedPresets: [broken/tolerate-everything.yaml]}

rules:
  - name: taints keep a run with no preset off spot and GPU nodes
    pods: {workload: plain}
    only: on-demand
    blockedBy: [taint]
  - name: GPU batch goes only to the accelerator pool, in every role
    pods: {workload: gpu-batch}
    only: accelerators
    blockedBy: [affinity, resources]
  - name: interruptible training goes only to spot
    pods: {workload: interruptible}
    only: spot
    blockedBy: [affinity]
  - name: a toleration does not make room for eight GPUs
    pods: {workload: too-many-gpus}
    pending: true
    blockedBy: [resources]

  # Each broken preset has two rules: what its author hoped for, and what it does.
  - name: a toleration sends the run to the accelerator pool
    pods: {workload: toleration-only}
    only: accelerators
    xfail: a toleration permits a node, and does not attract the pod to it
  - name: a toleration adds the accelerator pool to the open ones
    pods: {workload: toleration-only}
    can: [on-demand, accelerators]
    never: spot
  - name: a run that needs no GPU stays off the accelerator pool
    pods: {workload: tolerate-everything}
    never: accelerators
    xfail: one broad toleration opens protected capacity
  - name: a toleration with no key opens every pool
    pods: {workload: tolerate-everything}
    can: [on-demand, spot, accelerators]

scenarios:
  - name: interruptible training has two minutes when its node is reclaimed
    steps:
      - run: interruptible
      - expect: {pods: {workload: interruptible}, placedOn: spot}
      - taint: {nodes: spot, add: "capacity.polyaxon.com/interruption:NoExecute"}
      - expect: {pods: {workload: interruptible}, evicted: {after: 120s}}
