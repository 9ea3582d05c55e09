apiVersion: argoproj.io/v1alpha1
kind: WorkflowTemplate
metadata: {name: train}
spec:
  entrypoint: main
  templates:
    - name: main
      inputs: {parameters: [{name: pool, default: general, enum: [general, spot]}]}
      tolerations: [{key: "{{inputs.parameters.pool}}", operator: Exists}]
      container: {image: app}
    - name: cleanup
      inputs: {parameters: [{name: pool, default: general, enum: [general]}]}
      tolerations: [{key: "{{inputs.parameters.pool}}", operator: Exists}]
      container: {image: app}
