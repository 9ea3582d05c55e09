# must not pass: Auto Mode's nodes cannot use volumes of the ordinary EBS driver, so this pod has no node.
# must say: do not run the storage driver ebs.csi.aws.com
apiVersion: placeproof/v1
kind: Policy
cluster: {nodes: cluster.yaml, objects: storage.yaml}
workloads:
  app:
    manifest: db.yaml
rules:
  - {name: the database can run, can: general-purpose}
