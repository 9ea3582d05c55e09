# yaml-language-server: $schema=../../docs/placeproof.schema.json
# A shared research cluster, where users choose hardware and place by label.
apiVersion: placeproof/v1
kind: Policy

cluster: cluster.yaml

workloads:
  good: {manifest: pods.yaml}
  broken: {manifest: broken-pods.yaml}

rules:
  - name: a GPU request alone can get any product
    pods: {name: any-gpu}
    only: gpu
    can: [gtx-1080, rtx-3090, v100]
    blockedBy: [resources]
  - name: a required product is the only one used
    pods: {name: rtx-3090}
    only: nvidia.com/gpu.product=NVIDIA-GeForce-RTX-3090
    blockedBy: [affinity]
  - name: a preferred product comes first, and the others stay open
    pods: {name: v100-if-free}
    prefers: v100
    can: [gtx-1080, rtx-3090]
    only: gpu
  - name: a preferred product is the only one used
    pods: {name: v100-if-free}
    only: v100
    xfail: a preference ranks nodes, and rules none out
  - name: a network selector keeps the pod on 100 Gbit/s nodes
    pods: {name: fast-network}
    only: nautilus.io/network=100000
    can: [backbone, v100]
    blockedBy: [affinity]
  - name: a zone affinity keeps the pod in Korea
    pods: {name: near-the-data}
    only: topology.kubernetes.io/zone=korea
    blockedBy: [affinity]

  - name: the lab's pod goes to the reserved node
    pods: {name: lab-member}
    only: reserved
  - name: the taint keeps everyone else off the reserved node
    pods: {workload: good, not: {name: lab-member}}
    never: reserved
    blockedBy: [taint]

  - name: a fraction of a GPU is rejected
    pods: {name: half-a-gpu}
    rejected: must be an integer
  - name: a GPU request below its limit is rejected
    pods: {name: burstable-gpu}
    rejected: must be equal to
  - name: the operator Equals is rejected
    pods: {name: tutorial-operator}
    rejected: 'Unsupported value: "Equals"'
  - name: the tutorial's toleration opens the reserved node
    pods: {name: "tutorial-*"}
    can: reserved
    xfail: its operator does not exist, and its key has an extra s
  - name: a toleration with the wrong key is admitted, and the pod waits
    pods: {name: tutorial-key}
    pending: true
