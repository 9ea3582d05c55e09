kubectl patch deploy $(kubectl get deploy -l app=web -o name) -p '{"spec":{"template":{"spec":{"tolerations":[{"operator":"Exists"}]}}}}'
