# must fail: the last apply set the label that the guard needs, and the new Namespace drops it.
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
        protect: 'yes'
      annotations:
        kubectl.kubernetes.io/last-applied-configuration: '{"apiVersion": "v1", "kind":
          "Namespace", "metadata": {"name": "ml", "labels": {"protect": "yes"}}}'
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
            protect: 'yes'
      location: spec.nodeSelector
      parameters:
        assign:
          value:
            placeproof/pool: general
workloads:
  db:
    manifest:
    - apiVersion: v1
      kind: Namespace
      metadata:
        name: ml
        labels:
          team: a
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
        tolerations:
        - key: spot
          operator: Exists
rules:
- name: never
  never: spot
