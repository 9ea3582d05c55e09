# must not pass: the NodePool is in the discovered folder, and apps is stated to run on this EKS cluster
# must say: whether these pools are part of
apiVersion: placeproof/v1
kind: Policy
discover: {path: repo, clusters: {repo/apps: eks.yaml}}
rules:
  - {name: crit, pods: {critical: true}, never: spot, allowEmpty: true}
