apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: tolerate-spot}
spec:
  rules:
    - name: in-namespaces-that-opt-in
      match:
        any:
          - resources:
              kinds: [Pod]
              namespaceSelector: {matchLabels: {example.com/spot: allowed}}
      # A JSON patch appends. A strategic merge would replace the pod's own tolerations.
      mutate:
        patchesJson6902: |
          - op: add
            path: /spec/tolerations/-
            value: {key: spot, operator: Exists, effect: NoSchedule}
