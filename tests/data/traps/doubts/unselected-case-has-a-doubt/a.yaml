apiVersion: v1
kind: Pod
metadata: {name: x}
spec:
  containers: [{name: main, image: app}]

---
apiVersion: mutations.gatekeeper.sh/v1
kind: AssignMetadata
metadata: {name: critical}
spec:
  match: {kinds: [{apiGroups: [""], kinds: [Pod]}]}
  location: metadata.labels.tier
  parameters: {assign: {value: critical}}
