helm upgrade web ./chart --set ip=$(kubectl get svc db -o jsonpath='{.spec.clusterIP}') --set tolerations[0].operator=Exists
