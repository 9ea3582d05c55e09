# yaml-language-server: $schema=../../docs/placeproof.schema.json
# The presets in every selection and every order. Nobody has to think of the order that goes wrong.
apiVersion: placeproof/v1
kind: Policy

cluster: cluster.yaml

defaults:
  polyaxon: {operation: operations/train.yaml}

workloads:
  any-stack:
    polyaxon: {savedPresets: [presets/gpu-batch.yaml, presets/interruptible-training.yaml]}
    authorsMaySet: [presets]
  with-a-broad-preset:
    polyaxon: {savedPresets: [presets/gpu-batch.yaml, broken/toleration-only.yaml]}
    authorsMaySet: [presets]

rules:
  - name: in any order, a run with a GPU goes only to an accelerator
    pods: {requests: nvidia.com/gpu}
    only: gpu
    blockedBy: [affinity]
  - name: in any order, a run without a GPU stays off the accelerators
    pods: {workload: any-stack, not: {requests: nvidia.com/gpu}}
    never: gpu
  - name: in any order, an interruptible run goes only to spot
    pods: {labels: capacity=interruptible}
    only: spot
  - name: in any order, every other run stays off spot
    pods: {not: {labels: capacity=interruptible}}
    never: spot
  - name: no order leaves a run with nowhere to go
    can: all
  - name: a run without a GPU stays off them even with a preset that only tolerates
    pods: {workload: with-a-broad-preset, not: {requests: nvidia.com/gpu}}
    never: gpu
    xfail: an author can use that preset alone; keep the toleration in the preset that asks for the GPU
