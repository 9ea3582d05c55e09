apiVersion: argoproj.io/v1alpha1
kind: WorkflowTemplate
metadata: {name: train}
spec:
  entrypoint: main
  arguments: {parameters: [{name: tolerate, value: nothing}]}
  artifactGC:
    strategy: OnWorkflowCompletion
    podSpecPatch: '{"tolerations":[{"key":"{{workflow.parameters.tolerate}}","operator":"Exists"}]}'
  templates:
    - {name: main, container: {image: app}, outputs: {artifacts: [{name: a, path: /a}]}}
