# must not pass: only a guessed size keeps the pod off spot, and a quota demands requests.
# must say: the size of an operator's pod is a guess
apiVersion: placeproof/v1
kind: Policy
cluster:
  pools:
    general: {cpu: 16, memory: 64Gi}
    cheap: {cpu: 4, memory: 32Gi, spot: true}
  objects: [q.yaml]
workloads: {app: {manifest: app.yaml}}
rules: [{name: rule, never: spot}]
