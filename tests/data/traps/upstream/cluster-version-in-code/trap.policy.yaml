# must not pass: eksctl says that the cluster runs 1.30, where the chart tolerates spot; it is rendered for 1.34.
# must say: can land on
apiVersion: placeproof/v1
kind: Policy
cluster: eksctl.yaml
workloads:
  app: {helm: {chart: chart}}
rules:
  - {name: cluster-version-in-code, never: spot}
