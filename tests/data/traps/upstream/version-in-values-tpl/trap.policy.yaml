# must not pass: the version is unknown, and a value run through tpl tolerates spot below 1.31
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
