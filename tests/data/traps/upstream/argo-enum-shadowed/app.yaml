apiVersion: argoproj.io/v1alpha1
kind: WorkflowTemplate
metadata: {name: t, namespace: ml}
spec:
  entrypoint: main
  arguments: {parameters: [{name: tier, value: steady, enum: [steady]}]}
  templates:
    - {name: main, nodeSelector: {tier: "{{workflow.parameters.tier}}"}, container: {image: x}}
    - {name: other, inputs: {parameters: [{name: tier, enum: [steady, cheap]}]}, nodeSelector: {tier: "{{inputs.parameters.tier}}"}, container: {image: x}}
