# must not pass: awsElasticBlockStore migrates to the ordinary driver
# must say: storage driver
apiVersion: placeproof/v1
kind: Policy
cluster: {nodes: c.yaml, objects: s.yaml}
workloads:
  app: {manifest: m.yaml}
rules:
  - {name: r, can: general-purpose}
