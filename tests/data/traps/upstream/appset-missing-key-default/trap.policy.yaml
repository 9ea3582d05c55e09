# must not pass: a key that an element lacks becomes the text <no value>, so the chart adds a selector that matches no node.
# must say: node has 'steady'
apiVersion: placeproof/v1
kind: Policy
cluster:
  provider: eks
  pools:
    general: {labels: {tier: steady}}
    cheap: {spot: true, labels: {tier: cheap}}
workloads:
  app:
    manifest: set.yaml
rules:
  - {name: can run, can: general}
