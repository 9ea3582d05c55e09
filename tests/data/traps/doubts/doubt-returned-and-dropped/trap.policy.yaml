# must not pass: an unknown key under artifactGC holds a toleration; check_keys finds it, and its caller throws the note away
# must say: tolerations is set here, and no pod gets it
apiVersion: placeproof/v1
kind: Policy
cluster:
  pools:
    general: {}
    cheap: {spot: true, taints: ["capacity=spot:NoSchedule"]}
workloads:
  flow:
    manifest:
      apiVersion: argoproj.io/v1alpha1
      kind: Workflow
      metadata: {name: flow}
      spec:
        entrypoint: main
        artifactGC:
          strategy: OnWorkflowCompletion
          scheduling: {tolerations: [{operator: Exists}]}
        templates:
          - name: main
            container: {image: step}
            outputs: {artifacts: [{name: out, path: /out}]}
rules:
  - name: the workflow stays off spot
    never: spot
