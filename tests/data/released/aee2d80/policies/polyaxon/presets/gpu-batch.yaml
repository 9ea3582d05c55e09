# "GPU batch". Each of its three parts has a job that the others cannot do.
name: gpu-batch
isPreset: true
runPatch:
  environment:
    tolerations: # opens the accelerator pool
      - {key: dedicated, operator: Equal, value: accelerator, effect: NoSchedule}
    affinity: # closes every other pool
      nodeAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          nodeSelectorTerms:
            - matchExpressions:
                - {key: platform.polyaxon.com/accelerator-pool, operator: In, values: [gpu]}
  container:
    resources: # takes a device
      limits: {nvidia.com/gpu: 1}
