taints: []
