# yaml-language-server: $schema=../../docs/placeproof.schema.json
apiVersion: placeproof/v1
kind: Policy
cluster: eksctl.yaml
workloads:
  app: {manifest: pods.yaml}
rules:
  - name: eksctl's taint keeps the storefront off spot
    pods: {name: storefront}
    never: spot
