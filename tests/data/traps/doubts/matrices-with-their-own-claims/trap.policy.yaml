# must pass: the variants differ only in claims that no other workload's pod names.
apiVersion: placeproof/v1
kind: Policy
cluster:
  pools:
    general: {cpu: 8, memory: 32Gi}
    cheap: {cpu: 8, memory: 32Gi, spot: true, taints: ["capacity=spot:NoSchedule"]}
workloads:
  a0: {matrix: {env: {dev: {manifest: a0_dev.yaml}, prod: {manifest: a0_prod.yaml}}}}
  a1: {matrix: {env: {dev: {manifest: a1_dev.yaml}, prod: {manifest: a1_prod.yaml}}}}
scenarios: [{name: s, steps: [{run: {pods: {workload: a0, variant: prod}}}, {expect: {placedOn: general}}]}]
