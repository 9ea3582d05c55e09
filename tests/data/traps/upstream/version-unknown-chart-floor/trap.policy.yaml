# must not pass: the version is unknown; on 1.30 the chart installs and tolerates spot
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
