PATCH=$(echo '{"spec":{"template":{"spec":{"tolerations":[{"operator":"Exists"}]}}}}' | jq -c .)
kubectl patch deploy web -p "$PATCH"
