grep -q "tolerations:" d.yaml > /dev/null
