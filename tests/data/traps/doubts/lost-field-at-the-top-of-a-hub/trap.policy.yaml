# must not pass: KubeSpawner's settings are not under hub.config.
# must say: no pod gets it
apiVersion: placeproof/v1
kind: Policy
cluster: cluster.yaml
workloads:
  w: {jupyterhub: {values: [m.yaml]}}
rules:
  - {name: off spot, never: spot}
