# yaml-language-server: $schema=../../docs/placeproof.schema.json
# Spark replaces a lost executor, but a lost driver ends the whole job.
apiVersion: placeproof/v1
kind: Policy

cluster: cluster.yaml

workloads:
  rollup:
    manifest: rollup.yaml
    # The executors' selector and toleration reach their pods only through the operator's webhook.
    sparkOperator: {webhook: true}

rules:
  - name: the Spark driver stays off spot
    pods: {role: driver}
    never: spot
    blockedBy: [taint]
  - name: Spark executors run only on spot
    pods: {role: executor}
    only: spot
    blockedBy: [affinity]
