# must not pass: a priority with no family gets only the cluster's default family, and E2 stops at 32 CPUs.
# must say: no machineFamily
apiVersion: placeproof/v1
kind: Policy
cluster: {nodes: [infra, class.yaml]}
workloads:
  app:
    manifest: {apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {nodeSelector: {cloud.google.com/compute-class: batch}, containers: [{name: main, image: x, resources: {requests: {cpu: 60}}}]}}
rules:
  - {name: batch can run, can: batch}
