# yaml-language-server: $schema=../../docs/placeproof.schema.json
# A pool that one team has paid for. A taint keeps others off it, and an admission policy guards the taint.
apiVersion: placeproof/v1
kind: Policy

cluster:
  pools:
    shared: {cpu: 8, memory: 32Gi}
    reserved: {cpu: 8, memory: 32Gi, labels: {team: vision}, taints: ["team=vision:NoSchedule"]}
  objects:
    - {apiVersion: v1, kind: Namespace, metadata: {name: vision}}
    - {apiVersion: v1, kind: Namespace, metadata: {name: speech}}

workloads:
  job:
    manifest: [job.yaml]
    authorsMaySet: [tolerations, namespace, nodeName]
    matrix:
      guard:
        by-key: {manifest: [by-key.yaml]}
        tight: {manifest: [tight.yaml]}
  owners:
    manifest:
      - tight.yaml
      - apiVersion: v1
        kind: Pod
        metadata: {name: train, namespace: vision}
        spec:
          tolerations: [{key: team, value: vision, effect: NoSchedule}]
          nodeSelector: {team: vision}
          containers: [{name: main, image: trainer}]

rules:
  - name: refusing the taint's key keeps other teams out
    pods: {variant: by-key, not: {namespace: vision}}
    never: reserved
    xfail: "a toleration with no key, as in [{operator: Exists}], gets past it, and so does a nodeName"
  - name: no pod of another team reaches the reserved pool
    pods: {variant: tight, not: {namespace: vision}}
    never: reserved
  - name: the team that pays can use it
    pods: {workload: owners}
    only: reserved
