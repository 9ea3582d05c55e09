# must pass: only the FIPS pool has the label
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
        nodeSelector:
          kubernetes.azure.com/fips_enabled: 'true'
        containers:
        - name: m
          image: x
rules:
- name: r
  pods:
    workload: app
  only: fips
