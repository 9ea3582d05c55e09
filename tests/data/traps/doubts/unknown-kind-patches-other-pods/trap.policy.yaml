# must not pass: the object points at another workload's pods, and gives them tolerations.
# must say: WorkloadSpread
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
  platform:
    manifest:
    - apiVersion: v1
      kind: Pod
      metadata:
        name: x
        namespace: default
        labels: {}
      spec:
        containers:
        - name: c
          image: i
    - apiVersion: apps.kruise.io/v1alpha1
      kind: WorkloadSpread
      metadata:
        name: s
      spec:
        targetRef:
          apiVersion: apps/v1
          kind: Deployment
          name: db
        subsets:
        - name: s
          tolerations:
          - key: spot
            value: 'true'
            effect: NoSchedule
          patch:
            spec:
              containers:
              - name: c
                env:
                - name: A
                  value: b
rules:
- pods:
    workload: db
  never: spot
