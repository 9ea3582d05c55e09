# must not pass: an unknown kind with a selector may give other pods its tolerations.
# must say: is of an unknown kind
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
  objects: []
workloads:
  db:
    manifest:
    - apiVersion: apps/v1
      kind: Deployment
      metadata:
        name: db
      spec:
        selector:
          matchLabels:
            a: b
        template:
          metadata:
            labels:
              a: b
          spec:
            containers:
            - name: c
              image: i
  plat:
    manifest:
    - apiVersion: v1
      kind: Pod
      metadata:
        name: x
        namespace: default
        labels: {}
        annotations: {}
      spec:
        containers:
        - name: c
          image: app:v1
    - apiVersion: example.io/v1
      kind: PodDefault
      metadata:
        name: s
      spec:
        selector:
          matchLabels:
            a: b
        tolerations:
        - key: spot
          operator: Exists
        initContainers:
        - name: i
          image: x
rules:
- name: n
  pods:
    workload: db
  never: spot
