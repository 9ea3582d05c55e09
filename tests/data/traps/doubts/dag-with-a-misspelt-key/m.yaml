apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata: {name: x}
spec:
  entrypoint: m
  templates:
  - name: m
    steps: [[{name: s, template: d}, {name: t, template: a}]]
  - name: d
    dag:
      task: [{name: b, template: b}]
  - name: a
    container: {image: i}
  - name: b
    tolerations: [{key: capacity, operator: Exists}]
    container: {image: i}
