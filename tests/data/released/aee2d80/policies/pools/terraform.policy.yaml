# yaml-language-server: $schema=../../docs/placeproof.schema.json
apiVersion: placeproof/v1
kind: Policy
cluster: infra/
workloads:
  app: {manifest: pods.yaml}
rules:
  - name: Terraform's taint keeps the storefront off spot
    pods: {name: storefront}
    never: spot
  - name: Terraform's spot group has room for the report
    pods: {name: report}
    can: spot
