apiVersion: argoproj.io/v1alpha1
kind: WorkflowTemplate
metadata: {name: train}
spec:
  entrypoint: main
  arguments: {parameters: [{name: extra, value: ""}]}
  templates:
    - name: main
      resource:
        action: create
        manifest: |
          apiVersion: batch/v1
          kind: Job
          metadata: {name: j}
          spec:
            template:
              spec:
                restartPolicy: Never
                containers: [{name: a, image: a}]
                {{workflow.parameters.extra}}
