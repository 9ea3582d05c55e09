apiVersion: argoproj.io/v1alpha1
kind: WorkflowTemplate
metadata: {name: train}
spec:
  entrypoint: main
  arguments: {parameters: [{name: gpus, value: "0"}]}
  templates:
    - name: main
      podSpecPatch: '{"containers":[{"name":"main","resources":{"limits":{"nvidia.com/gpu":"{{workflow.parameters.gpus}}"}}}]}'
      container: {image: app}
