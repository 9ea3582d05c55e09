# must pass: a DaemonSet covers the reserved nodes, whichever of them there are.
apiVersion: placeproof/v1
kind: Policy
cluster: pools.yaml
workloads:
  app:
    manifest: {apiVersion: apps/v1, kind: DaemonSet, metadata: {name: d}, spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: main, image: x}]}}}}
rules:
  - {covers: general}
