# must not pass: the module's cluster_id does not wait for its pools.
# must say: in any order
apiVersion: placeproof/v1
kind: Policy
cluster: infra
workloads:
  app:
    manifest: {apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{name: main, image: x}]}}
rules:
  - {never: gpu}
