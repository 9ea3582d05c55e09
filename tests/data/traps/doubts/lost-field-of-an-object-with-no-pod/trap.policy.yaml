# must not pass: the Kafka's own tolerations reach none of its pools.
# must say: no pod gets it
apiVersion: placeproof/v1
kind: Policy
cluster: cluster.yaml
workloads:
  w: {manifest: m.yaml}
rules:
  - {name: off spot, never: spot}
