# must pass: tlsOptions is a real field, and no slip.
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
    - apiVersion: ray.io/v1
      kind: RayCluster
      metadata:
        name: r
      spec:
        tlsOptions:
          enabled: true
        headGroupSpec:
          template:
            spec:
              containers:
              - name: c
                image: i
rules:
- pods:
    workload: db
  never: spot
