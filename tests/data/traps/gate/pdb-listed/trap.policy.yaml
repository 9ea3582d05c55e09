# must fail: a listed workload keeps its budget that names no namespace.
apiVersion: placeproof/v1
kind: Policy
discover: .
rules:
  - {name: crit, pods: {critical: true}, never: spot, allowEmpty: true}
workloads: {db: {manifest: k8s}}
