# must not pass: a module of add-ons is handed machines, and all that they need to join.
# must say: module.extra may make nodes
apiVersion: placeproof/v1
kind: Policy
cluster: infra
workloads:
  app:
    manifest: {apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{name: main, image: x}]}}
rules:
  - {only: steady}
