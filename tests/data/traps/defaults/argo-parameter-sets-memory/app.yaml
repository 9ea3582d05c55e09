apiVersion: argoproj.io/v1alpha1
kind: WorkflowTemplate
metadata: {name: train}
spec:
  entrypoint: main
  arguments: {parameters: [{name: memory, value: 16Gi}]}
  templates:
    - name: main
      podSpecPatch: '{"containers": [{"name": "main", "resources": {"requests": {"memory": "{{workflow.parameters.memory}}"}}}]}'
      container: {image: app}
