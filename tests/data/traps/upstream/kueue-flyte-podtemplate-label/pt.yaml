apiVersion: v1
kind: PodTemplate
metadata: {name: base, namespace: ml}
template:
  metadata: {labels: {kueue.x-k8s.io/queue-name: team}}
  spec: {containers: [{name: default, image: x}]}
