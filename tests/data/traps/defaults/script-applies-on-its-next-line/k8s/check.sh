kubectl get deploy web -o json | jq '.spec.template.spec.tolerations = [{"operator":"Exists"}]' |
  kubectl apply -f -
