# Each pod is refused somewhere by another check. Sizes are small enough for any host.
apiVersion: v1
kind: List
items:
  - {apiVersion: v1, kind: Pod, metadata: {name: plain}, spec: {containers: &idle [{name: a, image: a}]}}
  - apiVersion: v1
    kind: Pod
    metadata: {name: tolerates-all}
    spec: {containers: *idle, tolerations: &all [{operator: Exists}]}
  - apiVersion: v1
    kind: Pod
    metadata: {name: wants-spot}
    spec: {containers: *idle, nodeSelector: {eks.amazonaws.com/capacityType: SPOT}}
  - apiVersion: v1
    kind: Pod
    metadata: {name: wants-control-plane}
    spec: {containers: *idle, tolerations: *all, nodeSelector: {node-role.kubernetes.io/control-plane: ""}}
  - apiVersion: v1
    kind: Pod
    metadata: {name: gpu}
    spec: {containers: [{name: a, image: a, resources: {limits: {nvidia.com/gpu: 1}}}]}
  - apiVersion: v1
    kind: Pod
    metadata: {name: too-many-gpus}
    spec: {tolerations: *all, containers: [{name: a, image: a, resources: {limits: {nvidia.com/gpu: 9}}}]}
  - apiVersion: v1
    kind: Pod
    metadata: {name: beside-add-ons}
    spec:
      containers: *idle
      tolerations: *all
      affinity:
        podAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - {labelSelector: {}, namespaces: [kube-system], topologyKey: kubernetes.io/hostname}
  - apiVersion: v1
    kind: Pod
    metadata: {name: spread, labels: {app: spread}}
    spec:
      containers: *idle
      topologySpreadConstraints:
        - {maxSkew: 1, topologyKey: rack, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: spread}}}
  - apiVersion: v1
    kind: Pod
    metadata: {name: prefers-spot}
    spec:
      containers: *idle
      tolerations: *all
      affinity:
        nodeAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 10
              preference: {matchExpressions: [{key: eks.amazonaws.com/capacityType, operator: In, values: [SPOT]}]}
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: classless}
    spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
  - apiVersion: v1
    kind: PersistentVolume
    metadata: {name: local}
    spec:
      accessModes: [ReadWriteOnce]
      capacity: {storage: 1Gi}
      local: {path: /data}
      nodeAffinity:
        required:
          nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [general-1]}]}]
  - apiVersion: v1
    kind: Pod
    metadata: {name: claims}
    spec: {containers: *idle, tolerations: *all, volumes: [{name: v, persistentVolumeClaim: {claimName: classless}}]}
  - {apiVersion: v1, kind: Pod, metadata: {name: misspelt}, spec: {containers: *idle, nodeSelectors: {a: b}}}
