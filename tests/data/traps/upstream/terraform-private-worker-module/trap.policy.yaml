# must not pass: a remote module that is handed the cluster's endpoint and is named for workers may make nodes.
# must say: module.spot_workers
apiVersion: placeproof/v1
kind: Policy
cluster: infra
workloads:
  app:
    manifest: {apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{name: main, image: x}]}}
rules:
  - {name: ordinary pods run only on the general group, only: general}
