# must not pass: a run that asks for a GPU cannot land on general.
# must say: the parameter
apiVersion: placeproof/v1
kind: Policy
cluster:
  admission: [ExtendedResourceToleration]
  pools:
    general: {cpu: 8, memory: 32Gi}
    accel: {cpu: 8, memory: 32Gi, resources: {nvidia.com/gpu: 1}, taints: ["nvidia.com/gpu=true:NoSchedule"]}
workloads:
  app: {manifest: app.yaml}
rules:
  - {can: general}
