# yaml-language-server: $schema=../../docs/placeproof.schema.json
apiVersion: placeproof/v1
kind: Policy
cluster: nodepools.yaml
workloads:
  app: {manifest: pods.yaml}
rules:
  - name: no NodePool lets a pod without a GPU onto a GPU machine
    never: gpu
