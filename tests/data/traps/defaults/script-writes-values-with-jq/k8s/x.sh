jq -n --argjson t "$TOL" '{tolerations: $t}' > values.json
helm upgrade web ./chart -f values.json
