kubectl describe pod web | grep -A3 "Tolerations:"
