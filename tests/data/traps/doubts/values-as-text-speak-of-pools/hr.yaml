apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: compute}
spec:
  source:
    repoURL: 'https://charts.invalid'
    chart: base
    targetRevision: 1.0.0
    helm:
      values: |
        nodePools:
          burst: {capacityType: spot}
  destination: {namespace: a}
