# yaml-language-server: $schema=../../docs/placeproof.schema.json
apiVersion: placeproof/v1
kind: Cluster
provider: eks
pools:
  steady: {cpu: 8, memory: 32Gi}
  cheap: {cpu: 8, memory: 32Gi, spot: true, taints: ["spot=true:NoSchedule"]}
objects: [queues.yaml]
