# must not pass: no path names the worker, which the rule would select.
# must say: no pod gets it
apiVersion: placeproof/v1
kind: Policy
cluster: cluster.yaml
workloads:
  w: {manifest: m.yaml, placementPaths: {head: {under: spec.head}}}
rules:
  - {name: all but heads stay off spot, pods: {not: {role: head}}, never: spot}
