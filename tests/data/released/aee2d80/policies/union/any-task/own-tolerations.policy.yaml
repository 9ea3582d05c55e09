# yaml-language-server: $schema=../../../docs/placeproof.schema.json
# What is left of the headline rules when authors may write tolerations in a task's pod spec.
apiVersion: placeproof/v1
kind: Policy

cluster: ../../../kind-configs/eks.yaml

defaults:
  flyte:
    version: "2.0.43"
    values: [../values/eks.yaml, ../values/spot-toleration.yaml, ../values/gpu-toleration.yaml]
    task: {cpu: 250m, memory: 256Mi}

workloads:
  task:
    authorsMaySet: [gpu, tolerations]
    matrix:
      admission:
        open: {flyte: {}}
        # The objects beside PodTemplates apply to this variant alone.
        guarded: {flyte: {podTemplates: [gpu-guard.yaml]}}
  counterexample:
    flyte:
      task:
        podSpec:
          tolerations: [{key: dedicated, operator: Equal, value: accelerator, effect: NoSchedule}]

rules:
  - name: the affinity keeps a task off spot whatever it tolerates
    pods: {workload: task}
    never: spot
  - name: no task without a GPU reaches the accelerator pool
    pods: {variant: open, not: {requests: nvidia.com/gpu}}
    never: gpu
    xfail: an author can tolerate the pool's taint, and nothing else keeps the task away
  - name: one toleration is enough to reach it
    pods: {workload: counterexample}
    can: gpu
  - name: with an admission policy, no task without a GPU reaches it
    pods: {variant: guarded, not: {requests: nvidia.com/gpu}}
    never: gpu
  - name: that policy lets GPU tasks through
    pods: {variant: guarded, requests: nvidia.com/gpu}
    can: gpu
