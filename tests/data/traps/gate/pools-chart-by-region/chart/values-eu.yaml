taints: [{key: spot, effect: NoSchedule}]
