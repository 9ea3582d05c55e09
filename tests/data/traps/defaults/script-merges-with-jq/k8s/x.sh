jq '.spec.template.spec += {tolerations: [{operator: "Exists"}]}' d.json > out.json
kubectl apply -f out.json
