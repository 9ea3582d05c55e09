# must not pass: an entry that adds one label does not remove gke-memory-gb-scaling-level from the spot pool
# must say: is not stated
apiVersion: placeproof/v1
kind: Policy
cluster:
  nodes: infra
  pools:
    cheap:
      labels:
        team: ml
workloads:
  app:
    manifest:
      apiVersion: v1
      kind: Pod
      metadata:
        name: p
      spec:
        nodeSelector:
          cloud.google.com/gke-memory-gb-scaling-level: '16'
        containers:
        - name: m
          image: x
rules:
- name: r
  pods:
    workload: app
  never: spot
