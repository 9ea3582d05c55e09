# must not pass: prod.tfvars, which is not loaded, makes the cluster 1.30, where the chart tolerates spot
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
