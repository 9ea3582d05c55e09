# must pass: objects of one name in different namespaces are not alternatives to each other.
apiVersion: placeproof/v1
kind: Policy
cluster:
  pools:
    general: {cpu: 8, memory: 32Gi}
    cheap: {cpu: 4, memory: 32Gi, spot: true}
workloads: {app: {manifest: app.yaml}, a: {manifest: a.yaml}, b: {manifest: b.yaml}}
rules: [{name: rule, pods: {workload: app}, never: spot}]
