# must not pass: the scheduler prefers the Linux pool, whose kubelet refuses the pod.
# must say: does not prefer
apiVersion: placeproof/v1
kind: Policy
cluster:
  provider: eks
  pools:
    general: {labels: {tier: steady}}
    win: {labels: {kubernetes.io/os: windows}}
workloads:
  app: {manifest: app.yaml}
rules:
  - {name: r, prefers: win}
