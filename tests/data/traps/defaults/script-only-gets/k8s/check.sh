kubectl get pods -o jsonpath='{.items[*].spec.tolerations[0].key}' \
  --namespace web
