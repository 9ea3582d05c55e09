# must not pass: var.fips has no value, so the spot pool may have the label
# must say: fips_enabled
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
        tolerations:
        - operator: Exists
        containers:
        - name: m
          image: x
rules:
- name: r
  pods:
    workload: app
  never: spot
