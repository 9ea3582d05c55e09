# must pass: every file gives 1.33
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
