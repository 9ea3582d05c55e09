# A made-up incident: a full GPU node, a cordon, a zonal volume and a Pending pod.
apiVersion: v1
kind: List
items:
- apiVersion: v1
  kind: Node
  metadata:
    name: general-1
    labels:
      eks.amazonaws.com/capacityType: ON_DEMAND
      eks.amazonaws.com/nodegroup: general
      kubernetes.io/hostname: general-1
      topology.kubernetes.io/zone: eu-west-1a
  status:
    allocatable: {cpu: "16", memory: 64Gi, pods: "110"}
- apiVersion: v1
  kind: Node
  metadata:
    name: general-2
    labels:
      eks.amazonaws.com/capacityType: ON_DEMAND
      eks.amazonaws.com/nodegroup: general
      kubernetes.io/hostname: general-2
      topology.kubernetes.io/zone: eu-west-1b
  status:
    allocatable: {cpu: "16", memory: 64Gi, pods: "110"}
- apiVersion: v1
  kind: Node
  metadata:
    name: gpu-1
    labels:
      eks.amazonaws.com/capacityType: ON_DEMAND
      eks.amazonaws.com/nodegroup: gpu
      kubernetes.io/hostname: gpu-1
      topology.kubernetes.io/zone: eu-west-1a
  spec:
    taints:
    - {key: nvidia.com/gpu, value: present, effect: NoSchedule}
  status:
    allocatable: {cpu: "16", memory: 64Gi, pods: "110", nvidia.com/gpu: "4"}
- apiVersion: v1
  kind: Node
  metadata:
    name: gpu-2
    labels:
      eks.amazonaws.com/capacityType: ON_DEMAND
      eks.amazonaws.com/nodegroup: gpu
      kubernetes.io/hostname: gpu-2
      topology.kubernetes.io/zone: eu-west-1a
  spec:
    unschedulable: true
    taints:
    - {key: nvidia.com/gpu, value: present, effect: NoSchedule}
    - {key: node.kubernetes.io/unschedulable, effect: NoSchedule}
  status:
    allocatable: {cpu: "16", memory: 64Gi, pods: "110", nvidia.com/gpu: "4"}
- apiVersion: v1
  kind: Node
  metadata:
    name: gpu-3
    labels:
      eks.amazonaws.com/capacityType: ON_DEMAND
      eks.amazonaws.com/nodegroup: gpu
      kubernetes.io/hostname: gpu-3
      topology.kubernetes.io/zone: eu-west-1b
  spec:
    taints:
    - {key: nvidia.com/gpu, value: present, effect: NoSchedule}
  status:
    allocatable: {cpu: "16", memory: 64Gi, pods: "110", nvidia.com/gpu: "4"}
- apiVersion: v1
  kind: Node
  metadata:
    name: gpu-spot-1
    labels:
      eks.amazonaws.com/capacityType: SPOT
      eks.amazonaws.com/nodegroup: gpu-spot
      kubernetes.io/hostname: gpu-spot-1
      topology.kubernetes.io/zone: eu-west-1a
  spec:
    taints:
    - {key: nvidia.com/gpu, value: present, effect: NoSchedule}
    - {key: capacity, value: spot, effect: NoSchedule}
  status:
    allocatable: {cpu: "16", memory: 64Gi, pods: "110", nvidia.com/gpu: "4"}
- apiVersion: v1
  kind: PersistentVolume
  metadata: {name: pv-datasets}
  spec:
    accessModes: [ReadWriteOnce]
    capacity: {storage: 500Gi}
    claimRef: {namespace: ml, name: datasets}
    csi: {driver: ebs.csi.aws.com, volumeHandle: none}
    nodeAffinity:
      required:
        nodeSelectorTerms:
        - matchExpressions:
          - {key: topology.kubernetes.io/zone, operator: In, values: [eu-west-1a]}
- apiVersion: v1
  kind: PersistentVolumeClaim
  metadata: {name: datasets, namespace: ml}
  spec:
    accessModes: [ReadWriteOnce]
    resources: {requests: {storage: 500Gi}}
    volumeName: pv-datasets
- apiVersion: v1
  kind: Pod
  metadata: {name: finetune-0, namespace: ml, uid: 00000000-0000-0000-0000-000000000001}
  spec:
    nodeName: gpu-1
    containers:
    - name: main
      image: none
      resources:
        limits: {nvidia.com/gpu: "3"}
        requests: {cpu: "4", memory: 16Gi, nvidia.com/gpu: "3"}
    tolerations:
    - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
  status: {phase: Running}
- apiVersion: v1
  kind: Pod
  metadata: {name: train-0, namespace: ml, uid: 00000000-0000-0000-0000-000000000002}
  spec:
    containers:
    - name: main
      image: none
      resources:
        limits: {nvidia.com/gpu: "2"}
        requests: {cpu: "4", memory: 16Gi, nvidia.com/gpu: "2"}
    tolerations:
    - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
    - {key: capacity, value: Spot, effect: NoSchedule}
    volumes:
    - {name: data, persistentVolumeClaim: {claimName: datasets}}
  status: {phase: Pending}
