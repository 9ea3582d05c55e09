apiVersion: v1
kind: Pod
metadata: {name: b}
spec:
  containers: [{name: main, image: app}]
---
apiVersion: v1
kind: LimitRange
metadata: {name: defaults, namespace: one}
spec: {limits: [{type: Container, defaultRequest: {cpu: "7"}}]}
---
apiVersion: v1
kind: LimitRange
metadata: {name: defaults, namespace: two}
spec: {limits: [{type: Container, defaultRequest: {cpu: "2"}}]}
