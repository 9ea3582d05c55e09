# yaml-language-server: $schema=../../docs/placeproof.schema.json
# Sharing GPUs: priority, quota and a preferred model. EKS's admission tolerates the GPU taint for these pods.
apiVersion: placeproof/v1
kind: Policy
cluster: cluster.yaml

defaults:
  manifest:
    apiVersion: v1
    kind: Pod
    metadata: {name: job}
    spec:
      containers: [{name: main, image: job, resources: {limits: {nvidia.com/gpu: 1}}}]

workloads:
  batch:
    manifest:
      spec: {nodeSelector: {nvidia.com/gpu.product: NVIDIA-A100}}
  urgent:
    manifest:
      spec: {nodeSelector: {nvidia.com/gpu.product: NVIDIA-A100}, priorityClassName: urgent}
  indifferent:
    manifest: {}
  choosy:
    manifest:
      spec:
        affinity:
          nodeAffinity:
            preferredDuringSchedulingIgnoredDuringExecution:
              - weight: 100
                preference:
                  matchExpressions: [{key: nvidia.com/gpu.product, operator: In, values: [NVIDIA-A100]}]

rules:
  - name: a preferred model comes first, and the other stays open
    pods: {workload: choosy}
    prefers: a100
    can: t4
  - name: with no preference, either model will do
    pods: {workload: indifferent}
    prefers: a100
    xfail: the two pools tie

scenarios:
  - name: urgent work preempts batch on a full GPU pool
    steps:
      - apply: urgent.yaml
      - run: {pods: {workload: batch}, count: 2}
      - run: urgent
      - expect: {pods: {workload: urgent}, placedOn: a100}
      - expect: {pods: {workload: batch}, count: 1, preempted: true}
      - expect: {pods: {workload: batch}, count: 1, stays: true}

  - name: a quota refuses the third GPU, though two more are free
    steps:
      - apply: quota.yaml
      - run: {pods: {workload: choosy}, count: 3}
      - expect: {count: 2, placedOn: a100}
      - expect: {count: 1, rejected: exceeded quota}

  - name: work falls back on the other model once the preferred one is full
    steps:
      - run: {pods: {workload: choosy}, count: 3}
      - expect: {count: 2, placedOn: a100}
      - expect: {count: 1, placedOn: t4}
