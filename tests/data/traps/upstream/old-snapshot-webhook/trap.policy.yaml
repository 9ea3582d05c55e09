# must not pass: an older snapshot has no selectors, so the webhook may see any pod.
# must say: pods.example.com
apiVersion: placeproof/v1
kind: Policy
cluster: snapshot.yaml
workloads:
  app:
    manifest: {apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {nodeSelector: {tier: steady}, containers: [{name: main, image: x}]}}
rules:
  - {never: spot}
