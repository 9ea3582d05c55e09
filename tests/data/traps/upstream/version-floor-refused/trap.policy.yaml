# must pass: min_master_version is only a floor; the cluster has been upgraded past the kubeVersion of the chart
apiVersion: placeproof/v1
kind: Policy
cluster: infra
workloads:
  app:
    manifest:
      apiVersion: v1
      kind: Pod
      metadata:
        name: p
      spec:
        containers:
        - name: m
          image: x
  c:
    helm:
      chart: chart
rules:
- name: r
  pods:
    workload: app
  never: spot
