# Affinity by a label that only AKS's spot nodes have.
config:
  k8s:
    plugins:
      k8s:
        interruptible-node-selector-requirement:
          {key: kubernetes.azure.com/scalesetpriority, operator: In, values: [spot]}
        non-interruptible-node-selector-requirement:
          {key: kubernetes.azure.com/scalesetpriority, operator: DoesNotExist}
