apiVersion: apps/v1
kind: Deployment
metadata: {name: tracking, namespace: ml}
spec:
  selector: {matchLabels: {app: tracking}}
  template:
    metadata: {labels: {app: tracking}}
    spec:
      containers: [{name: main, image: example.com/tracking:1}]
---
# With one replica, this allows no disruption. That makes the pod critical.
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: tracking, namespace: ml}
spec:
  minAvailable: 1
  selector: {matchLabels: {app: tracking}}
