# GPUs come whole.
apiVersion: v1
kind: Pod
metadata: {name: half-a-gpu}
spec:
  containers:
    - name: main
      image: python:3.12-slim
      resources: {limits: {nvidia.com/gpu: 0.5}}
---
# Unlike CPU, a GPU cannot have a limit above its request.
apiVersion: v1
kind: Pod
metadata: {name: burstable-gpu}
spec:
  containers:
    - name: main
      image: python:3.12-slim
      resources: {requests: {nvidia.com/gpu: 1}, limits: {nvidia.com/gpu: 2}}
---
# The toleration as the Nautilus scheduling tutorial spells it. The operator is Equal.
apiVersion: v1
kind: Pod
metadata: {name: tutorial-operator}
spec:
  nodeSelector: {owner: lab}
  tolerations:
    - {key: nautilus.io/reservations, operator: Equals, value: lab, effect: NoSchedule}
  containers:
    - name: main
      image: python:3.12-slim
      resources: {limits: {cpu: 100m, memory: 64Mi, nvidia.com/gpu: 1}}
---
# With the operator corrected, the key is still plural, and the taint's is not.
apiVersion: v1
kind: Pod
metadata: {name: tutorial-key}
spec:
  nodeSelector: {owner: lab}
  tolerations:
    - {key: nautilus.io/reservations, operator: Equal, value: lab, effect: NoSchedule}
  containers:
    - name: main
      image: python:3.12-slim
      resources: {limits: {cpu: 100m, memory: 64Mi, nvidia.com/gpu: 1}}
