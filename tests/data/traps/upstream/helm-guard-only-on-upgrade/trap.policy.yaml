# must not pass: a first install has no guard, so the pod can land on spot.
# must say: can land on
apiVersion: placeproof/v1
kind: Policy
cluster:
  pools:
    general: {labels: {tier: steady}}
    cheap: {spot: true}
workloads:
  guard: {helm: {chart: chart}}
  app:
    manifest: {apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{name: main, image: x}]}}
rules:
  - {name: nothing lands on spot, never: spot}
