if [ "$(kubectl get pod web -o jsonpath='{.spec.tolerations[0].key}')" = spot ]; then echo bad; fi
