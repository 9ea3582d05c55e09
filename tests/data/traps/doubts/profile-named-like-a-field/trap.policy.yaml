# must pass: gpu-affinity is only the name of a profile.
apiVersion: placeproof/v1
kind: Policy
cluster: cluster.yaml
workloads:
  w: {jupyterhub: {values: [m.yaml]}}
rules:
  - {name: off spot, never: spot}
