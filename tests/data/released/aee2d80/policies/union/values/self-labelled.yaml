# Affinity by a label that you put on every pool yourself.
config:
  k8s:
    plugins:
      k8s:
        interruptible-node-selector-requirement:
          {key: union.ai/capacity-type, operator: In, values: [interruptible]}
        non-interruptible-node-selector-requirement:
          {key: union.ai/capacity-type, operator: In, values: [on-demand]}
