# Affinity by Karpenter's label. It has a third value, reserved, which is as safe as on-demand.
config:
  k8s:
    plugins:
      k8s:
        interruptible-node-selector-requirement:
          {key: karpenter.sh/capacity-type, operator: In, values: [spot]}
        non-interruptible-node-selector-requirement:
          {key: karpenter.sh/capacity-type, operator: In, values: [on-demand, reserved]}
