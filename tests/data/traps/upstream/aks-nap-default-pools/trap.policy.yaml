# must not pass: node auto-provisioning also makes an untainted NodePool named default, on which this pod can land.
# must say: NodePool default
apiVersion: placeproof/v1
kind: Policy
cluster: {nodes: [infra, pools.yaml]}
workloads:
  app:
    manifest: {apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{name: main, image: x}]}}
rules:
  - {name: batch runs only on spot, only: spot}
