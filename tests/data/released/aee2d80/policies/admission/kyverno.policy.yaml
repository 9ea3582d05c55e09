# yaml-language-server: $schema=../../docs/placeproof.schema.json
# Kyverno opens spot to the namespaces that opt in. The workloads say nothing about nodes.
apiVersion: placeproof/v1
kind: Policy

cluster:
  provider: eks
  pools:
    steady: {cpu: 8, memory: 32Gi}
    cheap: {cpu: 8, memory: 32Gi, spot: true, taints: ["spot=true:NoSchedule"]}
  objects:
    - tolerate-spot.yaml
    - {apiVersion: v1, kind: Namespace, metadata: {name: staging, labels: {example.com/spot: allowed}}}
    - {apiVersion: v1, kind: Namespace, metadata: {name: production}}

workloads:
  shop: {manifest: services.yaml}

rules:
  - name: a namespace that opts in can use spot
    pods: {namespace: staging}
    can: spot
  - name: production stays off spot
    pods: {namespace: production}
    never: spot
