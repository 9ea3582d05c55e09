# must pass: the pod of another scheduler is not selected.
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
    - apiVersion: v1
      kind: Pod
      metadata:
        name: db
        namespace: default
        labels: {}
        annotations: {}
      spec:
        containers:
        - name: c
          image: app:v1
          resources:
            requests:
              ephemeral-storage: 1Mi
  b:
    manifest:
    - apiVersion: v1
      kind: Pod
      metadata:
        name: b
        namespace: default
        labels: {}
        annotations: {}
      spec:
        containers:
        - name: c
          image: app:v1
        schedulerName: home-made
rules:
- name: never
  pods:
    requests: ephemeral-storage
  never: spot
