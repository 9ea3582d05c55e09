# must not pass: Kyverno ignores PolicyExceptions unless a flag turns them on, so this pod may still get the spot toleration.
# must say: ignores those
apiVersion: placeproof/v1
kind: Policy
cluster:
  provider: eks
  pools:
    general: {}
    cheap: {spot: true, taints: ["spot=true:NoSchedule"]}
  objects: kyverno.yaml
workloads:
  app:
    manifest: {apiVersion: v1, kind: Pod, metadata: {name: p, namespace: shop}, spec: {containers: [{name: main, image: x}]}}
rules:
  - {name: nothing lands on spot, never: spot}
