# must not pass: both workloads are deployed to one cluster, so the untainted spot NodePool of the first is open to the pod of the second
# must say: can land on the NodePool cheap
apiVersion: placeproof/v1
kind: Policy
cluster:
  provider: eks
  pools:
    general: {instanceTypes: [m5.xlarge], zones: [us-east-1a]}
workloads:
  platform: {manifest: platform.yaml}
  database: {manifest: database.yaml}
rules:
  - name: the database stays off spot
    pods: {workload: database}
    never: spot
