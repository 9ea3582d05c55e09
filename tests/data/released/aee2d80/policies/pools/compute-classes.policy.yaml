# yaml-language-server: $schema=../../docs/placeproof.schema.json
apiVersion: placeproof/v1
kind: Policy
cluster: classes.yaml
workloads:
  app: {manifest: pods.yaml}
rules:
  - name: pods that name no ComputeClass stay off spot
    never: spot
