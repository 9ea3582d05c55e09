# must not pass: the plan removes the spot taint; effective_taints is computed, and keeps its old value in a plan
# must say: can land on
apiVersion: placeproof/v1
kind: Policy
cluster: plan.json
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
  never: spot
