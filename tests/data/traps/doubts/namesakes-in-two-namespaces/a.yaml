apiVersion: v1
kind: Pod
metadata: {name: a}
spec:
  containers: [{name: main, image: app}]
---
apiVersion: v1
kind: LimitRange
metadata: {name: defaults, namespace: one}
spec: {limits: [{type: Container, defaultRequest: {cpu: "6"}}]}
---
apiVersion: v1
kind: LimitRange
metadata: {name: defaults, namespace: two}
spec: {limits: [{type: Container, defaultRequest: {cpu: "1"}}]}
