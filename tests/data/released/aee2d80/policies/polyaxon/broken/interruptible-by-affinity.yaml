# Right on its own, and wrong beside any other preset that has a required node affinity.
isPreset: true
runPatch:
  environment:
    tolerations:
      - {key: capacity, operator: Equal, value: spot, effect: NoSchedule}
    affinity:
      nodeAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          nodeSelectorTerms:
            - matchExpressions:
                - {key: eks.amazonaws.com/capacityType, operator: In, values: [SPOT]}
