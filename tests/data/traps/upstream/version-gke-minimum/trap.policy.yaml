# must not pass: min_master_version is a floor and GKE upgrades past it; from 1.31 the chart tolerates spot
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
