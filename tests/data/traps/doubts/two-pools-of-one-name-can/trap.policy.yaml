# must not pass: only one of two NodePools of one name can exist.
# must say: twice, with other content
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
    manifest: k8s
rules:
- name: can
  can: burst
