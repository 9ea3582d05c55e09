apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: guard, labels: {revision: "{{ .Release.Revision }}"}}
spec:
  rules:
    - name: add
      match: {any: [{resources: {kinds: [Pod]}}]}
      mutate: {patchStrategicMerge: {spec: {nodeSelector: {tier: steady}}}}
