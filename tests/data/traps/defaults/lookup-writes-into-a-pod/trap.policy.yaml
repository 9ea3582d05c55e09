# must not pass: what is looked up is printed into a Pod's spec.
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
