apiVersion: placeproof/v1
kind: Policy

cluster:
  nodes: workers.yaml
  objects:
    - {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: urgent}, value: 1000}
    - own-registry.yaml

workloads:
  web:
    manifest:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec: {containers: [{name: a, image: registry.invalid/web, command: ["false"]}]}
  stranger:
    manifest:
      {apiVersion: v1, kind: Pod, metadata: {name: stranger}, spec: {containers: [{name: a, image: other.invalid/a}]}}
  train:
    manifest:
      apiVersion: v1
      kind: Pod
      metadata: {name: train}
      spec:
        tolerations: [{key: reclaimed, operator: Exists, effect: NoExecute, tolerationSeconds: 120}]
        containers: &gpus [{name: a, image: registry.invalid/train, resources: {limits: {nvidia.com/gpu: 2}}}]
  urgent:
    manifest: {apiVersion: v1, kind: Pod, metadata: {name: urgent}, spec: {priorityClassName: urgent, containers: *gpus}}

rules:
  - {name: web stays off spot, pods: {workload: web}, never: spot, blockedBy: [taint]}
  - {name: GPU pods get GPUs, pods: {workload: [train, urgent]}, only: gpu}

scenarios:
  - name: a taint evicts at once or at the deadline
    steps:
      - run: [web, train]
      - expect: {pods: {workload: train}, placedOn: accelerator}
      - taint: {nodes: all, add: "reclaimed:NoExecute"}
      - expect: {pods: {workload: web}, evicted: true}
      - expect: {pods: {workload: train}, evicted: {after: 120s}}
  - name: a drained worker takes pods again once uncordoned
    steps:
      - run: web
      - expect: {placedOn: general}
      - drain: general
      - expect: {evicted: true}
      - delete: {pods: {workload: web}}
      - run: web
      - expect: {pending: true}
      - uncordon: general
      - expect: {placedOn: general}
  - name: an urgent pod takes the GPUs
    steps:
      - run: train
      - run: urgent
      - expect: {pods: {workload: train}, preempted: true}
      - expect: {pods: {workload: urgent}, placedOn: accelerator}
  - name: admission judges the image as written
    steps:
      - run: [web, stranger]
      - expect: {pods: {workload: web}, placedOn: general}
      - expect: {pods: {workload: stranger}, rejected: images come from our registry}
