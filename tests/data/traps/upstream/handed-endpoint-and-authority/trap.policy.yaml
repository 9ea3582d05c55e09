# must not pass: a module with a harmless name is handed all that a node needs to join.
# must say: module.burst
apiVersion: placeproof/v1
kind: Policy
cluster: infra
workloads:
  app:
    manifest: {apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{name: main, image: x}]}}
rules:
  - {never: spot}
