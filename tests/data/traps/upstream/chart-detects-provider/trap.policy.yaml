# must not pass: an EKS server's version holds '-eks-', so the chart adds its spot toleration there.
# must say: can land on
apiVersion: placeproof/v1
kind: Policy
cluster: eksctl.yaml
workloads:
  app: {helm: {chart: chart}}
rules:
  - {name: chart-detects-provider, never: spot}
