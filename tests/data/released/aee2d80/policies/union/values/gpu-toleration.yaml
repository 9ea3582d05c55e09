# Lets pods that ask for a GPU past the accelerator pool's taint.
config:
  k8s:
    plugins:
      k8s:
        resource-tolerations:
          - nvidia.com/gpu:
              - {key: dedicated, operator: Equal, value: accelerator, effect: NoSchedule}
