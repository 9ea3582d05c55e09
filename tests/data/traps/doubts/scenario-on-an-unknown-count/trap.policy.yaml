# must not pass: the pool may have no node.
# must say: the number of nodes in the pool a depends on
apiVersion: placeproof/v1
kind: Policy
cluster: eksctl.yaml
workloads: {app: {manifest: app.yaml}}
scenarios:
- {name: placed, steps: [{run: {pods: {workload: app}, count: 1}}, {expect: {placedOn: a}}]}
- {name: pending, steps: [{run: {pods: {workload: app}, count: 3}}, {expect: {pending: true, count: 1}}]}
- {name: pending2, steps: [{run: {pods: {workload: app}, count: 3}}, {expect: {pending: true, count: 2}}]}
