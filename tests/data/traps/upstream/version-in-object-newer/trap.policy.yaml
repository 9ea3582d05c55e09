# must not pass: prod.tfvars gives 1.34 inside an object, and the chart tolerates spot from 1.33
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
