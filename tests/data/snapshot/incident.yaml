# What a production cluster holds. Every free-text field has the word "hush" or an address in 10.66.0.0/16.
apiVersion: v1
kind: Namespace
metadata:
  name: ml
  labels: {team: ml}
  annotations: {owner: hush, scheduler.alpha.kubernetes.io/defaultTolerations: '[{"key": "team", "operator": "Exists", "why": "hush"}]'}
---
apiVersion: v1
kind: Namespace
metadata:
  name: locked
  labels: {pod-security.kubernetes.io/enforce: restricted}
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: serving, labels: {note: hush}}
value: 1000
description: hush
---
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata: {name: sandbox}
handler: hush
overhead: {podFixed: {cpu: 500m}}
---
apiVersion: v1
kind: LimitRange
metadata: {name: defaults, namespace: ml, annotations: {note: hush}}
spec: {limits: [{type: Container, defaultRequest: {memory: 64Mi}}]}
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: gpus, namespace: ml}
spec: {hard: {requests.nvidia.com/gpu: "3"}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: everything, namespace: ml}
spec: {minAvailable: 1, selector: {}}
---
apiVersion: storage.k8s.io/v1
kind: CSIDriver
metadata: {name: disk.example.com}
spec: {tokenRequests: [{audience: hush}]}
---
apiVersion: storage.k8s.io/v1
kind: CSINode
metadata: {name: gpu-1}
spec: {drivers: [{name: disk.example.com, nodeID: hush, allocatable: {count: 25}}]}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: disk, annotations: {storageclass.kubernetes.io/is-default-class: "true", note: hush}}
provisioner: disk.example.com
volumeBindingMode: WaitForFirstConsumer
parameters: {key: hush}
mountOptions: [password=hush]
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: data, annotations: {note: hush}}
spec:
  storageClassName: disk
  accessModes: [ReadWriteOnce]
  capacity: {storage: 10Gi}
  mountOptions: [password=hush]
  csi:
    driver: disk.example.com
    volumeHandle: hush
    fsType: hush
    volumeAttributes: {key: hush}
    nodePublishSecretRef: {name: hush, namespace: hush}
  nodeAffinity:
    required:
      nodeSelectorTerms: [{matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [a]}]}]
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: share}
spec:
  accessModes: [ReadWriteMany]
  capacity: {storage: 1Ti}
  nfs: {server: 10.66.0.7, path: /hush}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data, namespace: ml, annotations: {note: hush}}
spec:
  volumeName: data
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 10Gi}}
  dataSource: {kind: PersistentVolumeClaim, name: hush}
---
apiVersion: v1
kind: Pod
metadata:
  name: server
  namespace: ml
  labels: {app: server}
  annotations: {kubectl.kubernetes.io/last-applied-configuration: '{"token": "hush"}'}
  finalizers: [example.com/hush]
spec:
  nodeName: gpu-1
  priorityClassName: serving
  runtimeClassName: sandbox
  hostname: hush
  subdomain: hush
  imagePullSecrets: [{name: hush}]
  hostAliases: [{ip: 10.66.0.8, hostnames: [hush]}]
  dnsConfig: {nameservers: [10.66.0.9], searches: [hush]}
  readinessGates: [{conditionType: hush}]
  securityContext:
    seLinuxOptions: {user: hush}
    sysctls: [{name: kernel.shm_rmid_forced, value: hush}]
  initContainers:
    - {name: fetch, image: hush, args: [hush]}
  containers:
    - name: main
      image: hush.example.com/hush:1
      command: [hush]
      args: [hush]
      workingDir: /hush
      terminationMessagePath: /hush
      env: [{name: HUSH, value: hush}, {name: KEY, valueFrom: {secretKeyRef: {name: hush, key: hush}}}]
      envFrom: [{configMapRef: {name: hush}}]
      ports: [{name: hush, containerPort: 80, hostPort: 8080, hostIP: 10.66.0.10}, {containerPort: 81}]
      livenessProbe: {exec: {command: [hush]}}
      readinessProbe: {httpGet: {port: 80, host: 10.66.0.11, path: /hush, httpHeaders: [{name: Key, value: hush}]}}
      lifecycle: {preStop: {exec: {command: [hush]}}}
      volumeMounts: [{name: host, mountPath: /hush, subPath: hush}]
      resources: {requests: {cpu: "1"}, limits: {nvidia.com/gpu: 2}}
  volumes:
    - {name: host, hostPath: {path: /hush}}
    - {name: secret, secret: {secretName: hush}}
    - {name: share, nfs: {server: 10.66.0.7, path: /hush}}
    - {name: inline, csi: {driver: disk.example.com, volumeAttributes: {key: hush}}}
---
apiVersion: v1
kind: Pod
metadata: {name: confined, namespace: locked}
spec:
  securityContext: {runAsNonRoot: true, seccompProfile: {type: Localhost, localhostProfile: hush.json}}
  nodeSelector: {placeproof/pool: general}
  containers:
    - name: main
      image: hush
      securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [HUSH, ALL]}}
---
apiVersion: v1
kind: Pod
metadata: {name: trainer, namespace: ml, labels: {app: trainer}}
spec:
  topologySpreadConstraints:
    - maxSkew: 1
      topologyKey: topology.kubernetes.io/zone
      whenUnsatisfiable: DoNotSchedule
      labelSelector: {}
      matchLabelKeys: [app]
  containers:
    - name: main
      image: hush
      ports: [{containerPort: 80, hostPort: 8080, hostIP: 10.66.0.10}]
      resources: {limits: {nvidia.com/gpu: 1}}
  volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]
---
apiVersion: v1
kind: Secret
metadata: {name: hush, namespace: ml}
stringData: {key: hush}
