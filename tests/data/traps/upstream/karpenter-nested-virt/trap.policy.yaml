# must not pass: Karpenter offers only machines with nested virtualization, and m5 has none
# must say: cpuOptions
apiVersion: placeproof/v1
kind: Policy
cluster: k.yaml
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
rules:
- name: r
  pods:
    workload: app
  can: p
