# must not pass: a file of variables that is not loaded gives the namespace default tolerations.
# must say: it is not loaded
apiVersion: placeproof/v1
kind: Policy
cluster: {nodes: infra, admission: [PodTolerationRestriction]}
workloads:
  app:
    manifest: {apiVersion: v1, kind: Pod, metadata: {name: p, namespace: ml}, spec: {containers: [{name: main, image: x}]}}
rules:
  - {never: spot}
