tolerations: [{key: gpu, operator: Exists}]
