# must not pass: the Namespace that is left out decides which pods get the selected label.
# must say: needs ${TOLS}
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
  - apiVersion: kyverno.io/v1
    kind: ClusterPolicy
    metadata:
      name: label
    spec:
      rules:
      - name: r0
        match:
          any:
          - resources:
              kinds:
              - Pod
              namespaceSelector:
                matchLabels:
                  env: prod
        mutate:
          patchStrategicMerge:
            metadata:
              labels:
                tier: critical
  - apiVersion: v1
    kind: Namespace
    metadata:
      name: default
workloads:
  db:
    manifest:
    - apiVersion: v1
      kind: Pod
      metadata:
        name: db
        namespace: default
        labels:
          tier: critical
        annotations: {}
      spec:
        containers:
        - name: c
          image: app:v1
  web:
    manifest:
    - apiVersion: v1
      kind: Namespace
      metadata:
        name: ml
        labels:
          env: prod
        annotations:
          scheduler.alpha.kubernetes.io/defaultTolerations: ${TOLS}
    - apiVersion: v1
      kind: Pod
      metadata:
        name: web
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
        nodeSelector:
          placeproof/pool: cheap
rules:
- name: never
  pods:
    labels: tier=critical
  never: spot
scenarios:
- name: s
  steps:
  - run:
      pods:
        labels: tier=critical
  - expect:
      placedOn: general
