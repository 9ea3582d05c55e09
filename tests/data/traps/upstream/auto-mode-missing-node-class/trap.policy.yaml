# must not pass: the NodePool names a NodeClass that does not exist, so it is never ready.
# must say: NodeClass 'privte'
apiVersion: placeproof/v1
kind: Policy
cluster: pools.yaml
workloads:
  app:
    manifest: {apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{name: main, image: x}]}}
rules:
  - {can: general}
