# must not pass: the script writes a toleration.
# must say: .sh:
apiVersion: placeproof/v1
kind: Policy
cluster:
  pools:
    general: {cpu: 8, memory: 32Gi}
    cheap: {cpu: 8, memory: 32Gi, spot: true, taints: ["spot=true:NoSchedule"]}
workloads:
  app: {manifest: k8s}
rules:
  - {never: spot}
