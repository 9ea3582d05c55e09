# yaml-language-server: $schema=../../docs/placeproof.schema.json
# The three pools of the kind config, and a fourth for runs that want both a GPU and spot prices.
apiVersion: placeproof/v1
kind: Cluster
nodes: ../../kind-configs/polyaxon.yaml
pools:
  spot-gpu:
    spot: true
    resources: {nvidia.com/gpu: 4}
    labels: {platform.polyaxon.com/accelerator-pool: gpu}
    taints: ["dedicated=accelerator:NoSchedule", "capacity=spot:NoSchedule"]
