apiVersion: argoproj.io/v1alpha1
kind: WorkflowTemplate
metadata: {name: train}
spec:
  entrypoint: main
  arguments: {parameters: [{name: mode, value: small, enum: [small, big]}, {name: tolerate, value: nothing}]}
  templates:
    - name: main
      steps: [[{name: a, template: "{{workflow.parameters.mode}}", arguments: {parameters: [{name: t, value: "{{workflow.parameters.tolerate}}"}]}}]]
    - {name: small, inputs: {parameters: [{name: t}]}, container: {image: app}}
    - name: big
      inputs: {parameters: [{name: t, default: none}]}
      tolerations: [{key: "{{inputs.parameters.t}}", operator: Exists}]
      container: {image: app}
