# must pass: what cannot be read belongs to an isolated workload.
apiVersion: placeproof/v1
kind: Policy
cluster:
  pools:
    general: {cpu: 8, memory: 32Gi}
    cheap: {cpu: 8, memory: 32Gi, spot: true, taints: ["capacity=spot:NoSchedule"]}
workloads: {app: {manifest: app.yaml}, trial: {manifest: trial.yaml, isolated: true}}
rules: [{name: rule, pods: {workload: app}, can: general, never: spot}]
scenarios: [{name: scenario, steps: [{run: app}, {expect: {placedOn: general}}]}]
