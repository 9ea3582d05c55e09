# must fail: to apply a bare Namespace leaves its default toleration, so the pod lands.
apiVersion: placeproof/v1
kind: Policy
cluster:
  pools:
    general:
      cpu: 8
      memory: 32Gi
    cheap:
      cpu: 8
      memory: 32Gi
      spot: true
      taints:
      - spot=true:NoSchedule
  objects:
  - apiVersion: v1
    kind: Namespace
    metadata:
      name: ml
      labels:
        spot: ok
  - apiVersion: mutations.gatekeeper.sh/v1
    kind: Assign
    metadata:
      name: a
    spec:
      applyTo:
      - groups:
        - ''
        versions:
        - v1
        kinds:
        - Pod
      match:
        namespaceSelector:
          matchLabels:
            spot: ok
      location: spec.tolerations
      parameters:
        assign:
          value:
          - key: spot
            operator: Exists
workloads:
  db:
    manifest:
    - apiVersion: v1
      kind: Pod
      metadata:
        name: db
        namespace: ml
        labels: {}
        annotations: {}
      spec:
        containers:
        - name: c
          image: app:v1
        nodeSelector:
          placeproof/pool: cheap
scenarios:
- name: s
  steps:
  - apply:
    - apiVersion: v1
      kind: Namespace
      metadata:
        name: ml
  - run: {}
  - expect:
      pending: true
