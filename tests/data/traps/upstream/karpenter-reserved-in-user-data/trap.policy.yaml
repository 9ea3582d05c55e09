# must not pass: userData reserves 6Gi on a 16 GiB machine, so a pod of 11Gi fits no node.
# must say: memory
apiVersion: placeproof/v1
kind: Policy
cluster: pools.yaml
workloads:
  app: {manifest: app.yaml}
rules:
  - {name: karpenter-reserved-in-user-data, can: steady}
