# must not pass: a webhook that no one can run mutates every pod of the cluster, and the report itself lists it as not judged
# must say: its webhook spot.example.com, which does not run
apiVersion: placeproof/v1
kind: Policy
cluster:
  pools:
    general: {}
    cheap: {spot: true, taints: ["capacity=spot:NoSchedule"]}
workloads:
  platform: {manifest: platform.yaml}
  database:
    manifest: {apiVersion: v1, kind: Pod, metadata: {name: database}, spec: {containers: [{name: main, image: db}]}}
rules:
  - name: the database stays off spot
    pods: {workload: database}
    never: spot
