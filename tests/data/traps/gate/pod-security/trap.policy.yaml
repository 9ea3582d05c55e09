# must fail: PodSecurity only validates, so the pod is judged as if admitted
apiVersion: placeproof/v1
kind: Policy
discover: .
rules:
  - {name: crit, pods: {critical: true}, never: spot, allowEmpty: true}
