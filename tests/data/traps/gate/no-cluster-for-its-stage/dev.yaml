pools:
  general: {}
  cheap: {spot: true, taints: ["spot:NoSchedule"]}
