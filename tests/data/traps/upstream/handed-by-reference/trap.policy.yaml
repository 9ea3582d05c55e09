# must not pass: the arguments' names say nothing, but their values are the cluster's endpoint and CA.
# must say: module.burst
apiVersion: placeproof/v1
kind: Policy
cluster: infra
workloads:
  app:
    manifest: {apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{name: main, image: x}]}}
rules:
  - {never: spot}
