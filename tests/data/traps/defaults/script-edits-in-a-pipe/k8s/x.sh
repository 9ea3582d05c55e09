kubectl get deploy web -n "$(cat ns)" -o yaml | sed 's/tolerations: \[\]/tolerations: [{operator: Exists}]/' | kubectl apply -f -
