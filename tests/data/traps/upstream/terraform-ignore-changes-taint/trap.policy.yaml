# must not pass: Terraform ignores changes to this group's taints, so a taint that was added to the source is not on the nodes.
# must say: ignores changes to its taints
apiVersion: placeproof/v1
kind: Policy
cluster: infra
workloads:
  app:
    manifest: {apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{name: main, image: x}]}}
rules:
  - {name: ordinary pods stay off spot, never: spot}
