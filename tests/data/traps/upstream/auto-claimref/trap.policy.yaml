# must not pass: the volume that is reserved for the claim has the ordinary driver
# must say: storage driver
apiVersion: placeproof/v1
kind: Policy
cluster: {nodes: c.yaml, objects: s.yaml}
workloads:
  app: {manifest: m.yaml}
rules:
  - {name: r, can: general-purpose}
