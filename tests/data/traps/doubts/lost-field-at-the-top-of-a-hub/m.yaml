singleUsers:
  extraTolerations: [{key: capacity, operator: Exists}]
proxy: {}
KubeSpawner:
  tolerations: [{key: capacity, operator: Exists}]