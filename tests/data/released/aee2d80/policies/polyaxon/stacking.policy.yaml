# yaml-language-server: $schema=../../docs/placeproof.schema.json
# "GPU batch" and "interruptible training" together, in both orders.
# Polyaxon joins the presets' tolerations and selectors, but keeps only the last required affinity.
apiVersion: placeproof/v1
kind: Policy

cluster: cluster.yaml

nodeSets:
  accelerators: platform.polyaxon.com/accelerator-pool=gpu

defaults:
  polyaxon: {operation: operations/train.yaml}

workloads:
  stacked:
    interruptible: true
    matrix:
      order:
        gpu-first: {polyaxon: {savedPresets: [presets/gpu-batch.yaml, presets/interruptible-training.yaml]}}
        gpu-last: {polyaxon: {savedPresets: [presets/interruptible-training.yaml, presets/gpu-batch.yaml]}}
        as-files: {polyaxon: {presets: [presets/gpu-batch.yaml, presets/interruptible-training.yaml]}}
  two-affinities:
    interruptible: true
    matrix:
      order:
        gpu-first: {polyaxon: {savedPresets: [presets/gpu-batch.yaml, broken/interruptible-by-affinity.yaml]}}
        gpu-last: {polyaxon: {savedPresets: [broken/interruptible-by-affinity.yaml, presets/gpu-batch.yaml]}}

rules:
  - name: the two presets together select spot GPUs, in any order
    pods: {workload: stacked}
    only: spot-gpu
    blockedBy: [affinity]

  # The broken stack: for each order, what its author hoped for, and what it does.
  - name: with GPU batch last, the run stays on spot
    pods: {workload: two-affinities, variant: gpu-last}
    only: spot
    xfail: GPU batch erases the spot affinity, so the run can take an on-demand GPU
  - name: with GPU batch last, the run can use any accelerator
    pods: {workload: two-affinities, variant: gpu-last}
    only: accelerators
    can: [{pool: gpu}, spot-gpu]
    blockedBy: [affinity]
  - name: with GPU batch first, its affinity still guards the other pools
    pods: {workload: two-affinities, variant: gpu-first}
    only: accelerators
    blockedBy: [affinity]
    xfail: the spot affinity erases it, and only the GPU request keeps the run off other spot nodes
  - name: with GPU batch first, the spot affinity and the GPU request leave spot GPUs
    pods: {workload: two-affinities, variant: gpu-first}
    only: spot-gpu
