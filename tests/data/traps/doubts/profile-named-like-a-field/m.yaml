singleuser:
  profileList:
    gpu-affinity: {display_name: a, kubespawner_override: {node_selector: {pool: steady}}}