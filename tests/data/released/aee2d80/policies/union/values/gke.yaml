# Affinity by a label that only GKE's spot nodes have. Keep the quotes: Flyte reads a bare true as "1".
config:
  k8s:
    plugins:
      k8s:
        interruptible-node-selector-requirement:
          {key: cloud.google.com/gke-spot, operator: In, values: ["true"]}
        non-interruptible-node-selector-requirement:
          {key: cloud.google.com/gke-spot, operator: DoesNotExist}
