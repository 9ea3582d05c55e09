# The policies in this folder judge these two pods on pools that four kinds of code create.
apiVersion: v1
kind: Pod
metadata: {name: storefront}
spec:
  containers:
    - {name: main, image: storefront, resources: {requests: {cpu: 500m, memory: 1Gi}}}
---
apiVersion: v1
kind: Pod
metadata: {name: report}
spec:
  tolerations: [{key: capacity, value: spot, effect: NoSchedule}]
  containers:
    - {name: main, image: report, resources: {requests: {cpu: 6, memory: 8Gi}}}
