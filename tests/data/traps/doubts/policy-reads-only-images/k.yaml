apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: public-images-may-use-spot}
spec:
  rules:
    - name: tolerate
      match: {any: [{resources: {kinds: [Pod]}}]}
      preconditions:
        any: [{key: docker.io, operator: AnyIn, value: "{{ images.containers.*.registry }}"}]
      mutate: {patchStrategicMerge: {spec: {tolerations: [{operator: Exists}]}}}
