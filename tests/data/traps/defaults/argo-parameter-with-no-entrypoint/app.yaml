apiVersion: argoproj.io/v1alpha1
kind: WorkflowTemplate
metadata: {name: train}
spec:
  templates:
    - name: work
      inputs: {parameters: [{name: tolerate, default: nothing}]}
      tolerations: [{key: "{{inputs.parameters.tolerate}}", operator: Exists}]
      container: {image: app}
