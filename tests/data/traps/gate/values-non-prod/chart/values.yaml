tolerations: [{operator: Exists}]
