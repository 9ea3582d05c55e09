apiVersion: argoproj.io/v1alpha1
kind: WorkflowTemplate
metadata: {name: train}
spec:
  entrypoint: main
  arguments: {parameters: [{name: cap, value: normal}]}
  templates:
    - {name: main, metadata: {annotations: {capacity: "{{workflow.parameters.cap}}"}}, container: {image: app}}
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: p}
spec:
  rules:
    - name: r
      match: {any: [{resources: {kinds: [Pod], annotations: {capacity: spot}}}]}
      mutate: {patchStrategicMerge: {spec: {tolerations: [{key: spot, operator: Exists}]}}}
