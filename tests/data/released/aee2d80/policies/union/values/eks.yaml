# Affinity by the label that EKS puts on managed node groups.
config:
  k8s:
    plugins:
      k8s:
        interruptible-node-selector-requirement:
          {key: eks.amazonaws.com/capacityType, operator: In, values: [SPOT]}
        non-interruptible-node-selector-requirement:
          {key: eks.amazonaws.com/capacityType, operator: In, values: [ON_DEMAND]}
