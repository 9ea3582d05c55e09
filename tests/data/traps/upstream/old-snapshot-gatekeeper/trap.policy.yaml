# must not pass: an older snapshot has no selectors, so Gatekeeper may never see the pod.
# must say: selectors
apiVersion: placeproof/v1
kind: Policy
cluster: snapshot.yaml
workloads:
  app:
    manifest: {apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{name: main, image: x}]}}
rules:
  - {never: spot}
