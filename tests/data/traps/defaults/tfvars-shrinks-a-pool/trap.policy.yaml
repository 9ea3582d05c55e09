# must not pass: the file that is not loaded leaves too few nodes for the scenario.
# must say: size
apiVersion: placeproof/v1
kind: Policy
cluster: infra
workloads:
  app: {manifest: app.yaml}
scenarios: [{name: s, steps: [{run: app}, {expect: {placedOn: cheap}}]}]
