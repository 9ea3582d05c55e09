apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {name: x}
spec:
  selector: {matchLabels: {a: b}}
  template: {metadata: {labels: {a: b}}, spec: {containers: [{name: c, image: i}]}}
  strategy:
    canary:
      antiAffinity: {preferredDuringSchedulingIgnoredDuringExecution: {weight: 1}}
