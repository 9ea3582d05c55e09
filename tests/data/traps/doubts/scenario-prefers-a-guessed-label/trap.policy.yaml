# must not pass: the pod prefers a label that the spot pool may have.
# must say: is spread or drawn by the label disk
apiVersion: placeproof/v1
kind: Policy
cluster: eksctl.yaml
workloads:
  app: {manifest: app.yaml}
scenarios:
- name: scenario
  steps:
  - {run: app}
  - expect: {placedOn: steady}
