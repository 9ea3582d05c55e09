# Meant to send a run to the accelerator pool. It only allows it there.
isPreset: true
runPatch:
  environment:
    tolerations:
      - {key: dedicated, operator: Equal, value: accelerator, effect: NoSchedule}
