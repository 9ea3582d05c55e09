# Values of the Zero to JupyterHub chart.
singleuser:
  storage: {type: none}
  profileList:
    - display_name: Standard
      profile_options:
        size:
          display_name: Size
          choices:
            small:
              display_name: 1 CPU, 4 GB
              kubespawner_override: {cpu_guarantee: 1, mem_guarantee: 4G}
            large:
              display_name: 8 CPUs, 32 GB
              kubespawner_override: {cpu_guarantee: 8, mem_guarantee: 32G}
    - display_name: GPU
      kubespawner_override:
        extra_resource_limits: {nvidia.com/gpu: "1"}
        tolerations:
          - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
