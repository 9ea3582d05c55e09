# yaml-language-server: $schema=../../docs/placeproof.schema.json
# What happens when a pool is full.
apiVersion: placeproof/v1
kind: Policy
cluster: cluster.yaml

defaults:
  manifest:
    apiVersion: v1
    kind: Pod
    metadata: {name: task}
    spec:
      containers: [{name: main, image: task, resources: {requests: {cpu: 2}}}]

workloads:
  steady:
    manifest: {}
  # Both tolerate the spot taint, and both need a spot node.
  trial: &on-spot
    interruptible: true
    manifest:
      spec:
        nodeSelector: {eks.amazonaws.com/capacityType: SPOT}
        tolerations: [{key: capacity, value: spot, effect: NoSchedule}]
  latecomer: *on-spot

scenarios:
  - name: non-interruptible work waits for on-demand room, and does not spill onto spot
    steps:
      - run: {pods: {workload: steady}, count: 3}
      - expect: {count: 2, placedOn: {pool: on-demand}}
      - expect: {count: 1, pending: true}
      - scale: {pool: on-demand, count: 2}
      - expect: {placedOn: {pool: on-demand}}

  - name: a toleration reserves nothing
    steps:
      - run: {pods: {workload: trial}, count: 4}
      - run: latecomer
      - expect: {pods: {workload: latecomer}, pending: true}
      - delete: {pods: {workload: trial}}
      - expect: {pods: {workload: latecomer}, placedOn: spot}
