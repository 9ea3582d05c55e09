# must fail: chart 1.x ships with the webhook off, and then passes no flag, so the selectors vanish.
apiVersion: placeproof/v1
kind: Policy
cluster:
  provider: eks
  pools:
    general: {labels: {tier: steady}}
    cheap: {spot: true, labels: {tier: cheap}}
workloads:
  app: {manifest: app.yaml}
rules:
  - {name: r, never: spot}
