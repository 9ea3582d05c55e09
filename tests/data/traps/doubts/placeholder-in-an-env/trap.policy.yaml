# must pass: the policy adds the label environment, and reads no env.
apiVersion: placeproof/v1
kind: Policy
cluster:
  pools:
    general: {cpu: 8, memory: 32Gi}
    cheap: {cpu: 8, memory: 32Gi, spot: true, taints: ["capacity=spot:NoSchedule"]}
  objects: [k.yaml]
workloads: {app: {manifest: app.yaml}}
rules: [{name: rule, never: spot}]
