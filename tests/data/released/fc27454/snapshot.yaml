apiVersion: placeproof/v1
kind: Snapshot
kubernetes: 1.34.3
unreadable:
- poddisruptionbudgets
---
apiVersion: v1
kind: Node
metadata:
  name: general-1
  labels:
    eks.amazonaws.com/nodegroup: general
    kubernetes.io/hostname: general-1
    topology.kubernetes.io/zone: a
status:
  allocatable:
    cpu: "4"
    memory: 16Gi
    pods: "58"
---
apiVersion: v1
kind: Node
metadata:
  name: gpu-1
  labels:
    karpenter.sh/nodepool: gpu
    kubernetes.io/hostname: gpu-1
    topology.kubernetes.io/zone: a
spec:
  taints:
  - key: nvidia.com/gpu
    value: present
    effect: NoSchedule
status:
  allocatable:
    cpu: "4"
    memory: 16Gi
    nvidia.com/gpu: "2"
    pods: "58"
---
apiVersion: v1
kind: Node
metadata:
  name: gpu-2
  labels:
    karpenter.sh/nodepool: gpu
    kubernetes.io/hostname: gpu-2
    topology.kubernetes.io/zone: b
spec:
  taints:
  - key: nvidia.com/gpu
    value: present
    effect: NoSchedule
status:
  allocatable:
    cpu: "4"
    memory: 16Gi
    nvidia.com/gpu: "2"
    pods: "58"
---
apiVersion: v1
kind: Node
metadata:
  name: gpu-3
  labels:
    karpenter.sh/nodepool: gpu
    kubernetes.io/hostname: gpu-3
    topology.kubernetes.io/zone: a
spec:
  unschedulable: true
  taints:
  - key: nvidia.com/gpu
    value: present
    effect: NoSchedule
status:
  allocatable:
    cpu: "4"
    memory: 16Gi
    nvidia.com/gpu: "2"
    pods: "58"
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata:
  name: gpu
spec:
  template:
    spec:
      requirements:
      - key: karpenter.sh/capacity-type
        operator: In
        values:
        - on-demand
      - key: kubernetes.io/arch
        operator: In
        values:
        - amd64
      taints:
      - key: nvidia.com/gpu
        value: present
        effect: NoSchedule
---
apiVersion: v1
kind: Namespace
metadata:
  name: locked
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: v1
kind: Namespace
metadata:
  name: ml
  labels:
    team: ml
  annotations:
    scheduler.alpha.kubernetes.io/defaultTolerations: '[{"key": "team", "operator": "Exists"}]'
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: serving
value: 1000
---
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata:
  name: sandbox
handler: none
overhead:
  podFixed:
    cpu: 500m
---
apiVersion: v1
kind: LimitRange
metadata:
  name: defaults
  namespace: ml
spec:
  limits:
  - type: Container
    defaultRequest:
      memory: 64Mi
---
apiVersion: v1
kind: ResourceQuota
metadata:
  name: gpus
  namespace: ml
spec:
  hard:
    requests.nvidia.com/gpu: "3"
---
apiVersion: storage.k8s.io/v1
kind: CSIDriver
metadata:
  name: disk.example.com
spec: {}
---
apiVersion: storage.k8s.io/v1
kind: CSINode
metadata:
  name: gpu-1
spec:
  drivers:
  - name: disk.example.com
    allocatable:
      count: 25
    nodeID: none
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: disk
  annotations:
    storageclass.kubernetes.io/is-default-class: "true"
provisioner: disk.example.com
volumeBindingMode: WaitForFirstConsumer
---
apiVersion: v1
kind: PersistentVolume
metadata:
  name: data
spec:
  storageClassName: disk
  accessModes:
  - ReadWriteOnce
  capacity:
    storage: 10Gi
  nodeAffinity:
    required:
      nodeSelectorTerms:
      - matchExpressions:
        - key: topology.kubernetes.io/zone
          operator: In
          values:
          - a
  csi:
    driver: disk.example.com
    volumeHandle: data
---
apiVersion: v1
kind: PersistentVolume
metadata:
  name: share
spec:
  accessModes:
  - ReadWriteMany
  capacity:
    storage: 1Ti
  csi:
    driver: none
    volumeHandle: share
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: data
  namespace: ml
spec:
  storageClassName: disk
  volumeName: data
  accessModes:
  - ReadWriteOnce
  resources:
    requests:
      storage: 10Gi
---
apiVersion: v1
kind: Pod
metadata:
  name: confined
  namespace: locked
  uid: dumped
spec:
  nodeName: general-1
  securityContext:
    runAsNonRoot: true
    seccompProfile:
      type: RuntimeDefault
  containers:
  - name: main
    securityContext:
      allowPrivilegeEscalation: false
      capabilities:
        drop:
        - ALL
    image: none
---
apiVersion: v1
kind: Pod
metadata:
  name: server
  namespace: ml
  labels:
    app: server
  uid: dumped
spec:
  nodeName: gpu-1
  priorityClassName: serving
  runtimeClassName: sandbox
  initContainers:
  - name: fetch
    image: none
  containers:
  - name: main
    resources:
      requests:
        cpu: "1"
      limits:
        nvidia.com/gpu: 2
    image: none
    ports:
    - containerPort: 80
      hostPort: 8080
      hostIP: 198.18.0.1
---
apiVersion: v1
kind: Pod
metadata:
  name: trainer
  namespace: ml
  labels:
    app: trainer
  uid: dumped
spec:
  topologySpreadConstraints:
  - topologyKey: topology.kubernetes.io/zone
    maxSkew: 1
    whenUnsatisfiable: DoNotSchedule
    labelSelector: {}
    matchLabelKeys:
    - app
  volumes:
  - name: data
    persistentVolumeClaim:
      claimName: data
  containers:
  - name: main
    resources:
      limits:
        nvidia.com/gpu: 1
    image: none
