# must not pass: prod.tfvars gives 1.30 to the cluster and its node group
# must say: as its code allows
apiVersion: placeproof/v1
kind: Policy
cluster: infra
workloads:
  app:
    helm:
      chart: chart
rules:
- name: r
  pods:
    workload: app
  never: spot
