grep -q spot values.yaml || echo 'tolerations: [{operator: Exists}]' >> values.yaml
helm upgrade web ./chart -f values.yaml
