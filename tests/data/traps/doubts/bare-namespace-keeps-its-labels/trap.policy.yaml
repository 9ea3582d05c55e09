# must fail: a workload's bare Namespace does not remove the label that a policy selects on.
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
            value: 'true'
            effect: NoSchedule
workloads:
  db:
    manifest:
    - apiVersion: v1
      kind: Pod
      metadata:
        name: p
        namespace: ml
        labels: {}
      spec:
        containers:
        - name: c
          image: i
  web:
    manifest:
    - apiVersion: v1
      kind: Namespace
      metadata:
        name: ml
        labels: {}
    - apiVersion: v1
      kind: Pod
      metadata:
        name: w
        namespace: ml
        labels: {}
      spec:
        containers:
        - name: c
          image: i
rules:
- pods:
    workload: db
  never: spot
