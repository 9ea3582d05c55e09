# must pass: a bastion is handed a cache's token, and a database's endpoint and CA.
apiVersion: placeproof/v1
kind: Policy
cluster: infra
workloads:
  app:
    manifest: {apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{name: main, image: x}]}}
rules:
  - {never: spot}
