PATCH=$(jq -n '{spec: {template: {spec: {tolerations: [{operator: "Exists"}]}}}}')
kubectl patch deploy web -p "$PATCH"
