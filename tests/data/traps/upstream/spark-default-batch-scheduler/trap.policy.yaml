# must not pass: the operator hands every application to YuniKorn, whose queues may hold it back.
# must say: yunikorn
apiVersion: placeproof/v1
kind: Policy
cluster: {pools: {steady: {cpu: 8, memory: 32Gi}}}
workloads:
  app:
    manifest: app.yaml
rules:
  - {pods: {role: driver}, can: steady}
