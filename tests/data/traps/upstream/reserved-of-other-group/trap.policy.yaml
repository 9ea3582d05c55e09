# must not pass: only the group steady reserves 8Gi, so a 10Gi pod fits the spot group
# must say: can land on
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
          resources:
            limits:
              memory: 10Gi
rules:
- name: r
  pods:
    workload: app
  never: spot
