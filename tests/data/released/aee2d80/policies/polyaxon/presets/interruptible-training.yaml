# "Interruptible training". It uses a nodeSelector because selectors add up when presets are stacked,
# while one required affinity erases another.
name: interruptible-training
isPreset: true
runPatch:
  environment:
    labels: {capacity: interruptible} # so that a rule can select the runs that have this preset
    nodeSelector:
      eks.amazonaws.com/capacityType: SPOT
    tolerations:
      - {key: capacity, operator: Equal, value: spot, effect: NoSchedule}
      # Time to save a checkpoint. Use the key and the notice that your own nodes get.
      - {key: capacity.polyaxon.com/interruption, operator: Exists, effect: NoExecute, tolerationSeconds: 120}
