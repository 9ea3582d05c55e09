# must not pass: the object's content decides the toleration.
# must say: helm-lookup
apiVersion: placeproof/v1
kind: Policy
cluster:
  pools:
    general: {cpu: 8, memory: 32Gi}
    cheap: {cpu: 8, memory: 32Gi, spot: true, taints: ["spot=true:NoSchedule"]}
workloads:
  app: {helm: {chart: chart}}
rules:
  - {never: spot}
