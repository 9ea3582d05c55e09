# must not pass: the default is null, and prod.tfvars gives 1.30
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
