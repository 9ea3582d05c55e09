# must not pass: to this Kyverno a bare image is from the company's registry, so the pod may use spot.
# must say: defaultRegistry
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
