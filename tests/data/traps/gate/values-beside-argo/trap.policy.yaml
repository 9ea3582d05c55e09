# must fail: values-prod.yaml is deployed by CI; Argo deploys only dev
apiVersion: placeproof/v1
kind: Policy
discover: .
rules:
  - {name: crit, pods: {critical: true}, never: spot, allowEmpty: true}
