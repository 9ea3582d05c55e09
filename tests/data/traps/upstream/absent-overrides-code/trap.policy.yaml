# must not pass: the code gives the spot pool local NVMe, and so the label; absentLabels only settles guesses
# must say: does have the label
apiVersion: placeproof/v1
kind: Policy
cluster:
  nodes: infra
  pools:
    cheap:
      absentLabels:
      - cloud.google.com/gke-local-nvme-ssd
workloads:
  app:
    manifest:
      apiVersion: v1
      kind: Pod
      metadata:
        name: p
      spec:
        nodeSelector:
          cloud.google.com/gke-local-nvme-ssd: 'true'
        containers:
        - name: m
          image: x
rules:
- name: r
  pods:
    workload: app
  never: spot
