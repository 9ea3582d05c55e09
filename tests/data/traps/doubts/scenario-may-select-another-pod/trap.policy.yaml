# must not pass: a placeholder decides whether the step runs a second pod.
# must say: needs ${ROLE}
apiVersion: placeproof/v1
kind: Policy
cluster:
  provider: eks
  pools:
    general: {cpu: 8, memory: 32Gi}
    cheap: {cpu: 8, memory: 32Gi, spot: true, taints: ["capacity=spot:NoSchedule"]}
  objects: [k.yaml]
workloads: {app: {manifest: app.yaml}}
scenarios: [{name: s, steps: [{run: {pods: {labels: tier=critical}}}, {expect: {placedOn: general}}]}]
