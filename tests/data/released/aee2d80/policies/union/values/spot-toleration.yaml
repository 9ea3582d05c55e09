# Lets interruptible pods, and no others, past the taint that you put on spot nodes.
config:
  k8s:
    plugins:
      k8s:
        interruptible-tolerations:
          - {key: union.ai/capacity-type, operator: Equal, value: interruptible, effect: NoSchedule}
