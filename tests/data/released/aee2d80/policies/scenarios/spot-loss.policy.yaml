# yaml-language-server: $schema=../../docs/placeproof.schema.json
# What happens to running work when a spot node is taken back.
apiVersion: placeproof/v1
kind: Policy
cluster: cluster.yaml

workloads:
  train:
    interruptible: true
    manifest:
      apiVersion: v1
      kind: Pod
      metadata: {name: train}
      spec:
        nodeSelector: {eks.amazonaws.com/capacityType: SPOT}
        tolerations: [{key: capacity, value: spot, effect: NoSchedule}]
        containers: [{name: main, image: train, resources: {requests: {cpu: 1}}}]
    matrix:
      notice:
        abrupt: {}
        graceful:
          manifest:
            spec:
              tolerations: [{key: interruption, operator: Exists, effect: NoExecute, tolerationSeconds: 120}]

scenarios:
  - name: a NoExecute taint evicts at once, unless tolerationSeconds buys time
    steps:
      - run: train
      - expect: {placedOn: spot}
      - taint: {nodes: spot, add: "interruption:NoExecute"}
      - expect: {pods: {variant: abrupt}, evicted: {after: 0s}}
      - expect: {pods: {variant: graceful}, evicted: {after: 120s}}

  # The clouds cordon and drain. No NoExecute taint appears, so the toleration has nothing to delay.
  - name: a drain ignores tolerationSeconds, and the replacement waits for a new node
    steps:
      - run: {pods: {variant: graceful}}
      - drain: spot
      - expect: {evicted: {after: 0s}}
      - run: {pods: {variant: graceful}}
      - expect: {pending: true}
      - scale: {pool: spot, count: 3}
      - expect: {placedOn: spot-3}
