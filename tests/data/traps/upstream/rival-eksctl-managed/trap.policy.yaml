# must not pass: EKS writes its own flag for taints, and only one flag counts
# must say: start-up script
apiVersion: placeproof/v1
kind: Policy
cluster: c.yaml
workloads:
  app:
    manifest:
      apiVersion: v1
      kind: Pod
      metadata:
        name: p
      spec:
        tolerations:
        - key: team
          operator: Exists
        containers:
        - name: m
          image: x
rules:
- name: r
  pods:
    workload: app
  never: spot
