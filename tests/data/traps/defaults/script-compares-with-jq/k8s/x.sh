kubectl get pods -o json | jq '.items[] | select(.spec.tolerations[0].key=="spot") | .metadata.name'
