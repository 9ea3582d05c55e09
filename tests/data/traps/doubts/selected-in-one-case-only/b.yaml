apiVersion: v1
kind: Pod
metadata: {name: x}
spec:
  containers: [{name: main, image: app}]
---
apiVersion: mutations.gatekeeper.sh/v1
kind: ModifySet
metadata: {name: tol}
spec:
  applyTo: [{groups: [""], versions: [v1], kinds: [Pod]}]
  match: {name: app}
  location: spec.tolerations
  parameters:
    values:
      fromList: [{key: "capacity", operator: Exists}]
