# Lets interruptible pods past the taint that AKS puts on spot nodes.
config:
  k8s:
    plugins:
      k8s:
        interruptible-tolerations:
          - {key: kubernetes.azure.com/scalesetpriority, operator: Equal, value: spot, effect: NoSchedule}
