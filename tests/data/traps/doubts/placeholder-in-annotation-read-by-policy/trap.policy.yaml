# must not pass: nothing fills ${CAPACITY}, and with the value spot the cluster's policy adds the spot toleration
# must say: 'spot-on-request' needs ${CAPACITY}
apiVersion: placeproof/v1
kind: Policy
cluster:
  pools:
    general: {}
    cheap: {spot: true, taints: ["capacity=spot:NoSchedule"]}
  objects: [kyverno.yaml]
workloads:
  database: {manifest: pod.yaml}
rules:
  - name: the database stays off spot
    never: spot
