# must not pass: Strimzi's pod template has no nodeSelector.
# must say: no pod gets it
apiVersion: placeproof/v1
kind: Policy
cluster: cluster.yaml
workloads:
  w: {manifest: m.yaml}
rules:
  - {name: off spot, never: spot}
