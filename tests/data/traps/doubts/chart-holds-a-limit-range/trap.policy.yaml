# must not pass: the chart cannot be rendered, and its LimitRange could keep the pod off.
# must say: needs ${BURST}
# must not pass: a value is not filled, and the templates hold a spot NodePool.
# must say: needs ${BURST}
apiVersion: placeproof/v1
kind: Policy
cluster: cluster.yaml
workloads:
  w: {manifest: m.yaml}
  infra: {manifest: hr.yaml}
rules:
  - {name: web can run, pods: {workload: w}, can: steady}
