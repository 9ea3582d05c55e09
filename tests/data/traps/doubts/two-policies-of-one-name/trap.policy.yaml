# must not pass: either of two policies of one name may be the one that is deployed.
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
- name: never
  never: spot
