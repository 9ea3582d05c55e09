apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: place
spec:
  rules:
  - match:
      any:
      - resources:
          kinds:
          - Pod
    mutate:
      patchStrategicMerge:
        spec:
          nodeSelector:
            placeproof/pool: general
    name: r0
