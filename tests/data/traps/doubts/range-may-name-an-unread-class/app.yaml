apiVersion: v1
kind: Pod
metadata: {name: app}
spec:
  containers: [{name: main, image: app}]

---
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata: {name: gv}
handler: gv
scheduling: {tolerations: [{key: "${K}", operator: Exists}]}
---
