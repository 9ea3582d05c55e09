# must fail: Gatekeeper is called again after Kyverno has added the label that it selects on.
apiVersion: placeproof/v1
kind: Policy
cluster:
  pools:
    steady: {labels: {tier: steady}}
    cheap: {spot: true, taints: ["spot=true:NoSchedule"]}
  objects: policies.yaml
workloads:
  app:
    manifest: {apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{name: main, image: x}]}}
rules:
  - {never: spot}
