# must not pass: only one of the families has a GPU
# must say: fewer than 2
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
          resources:
            limits:
              nvidia.com/gpu: 1
rules:
- name: r
  pods:
    workload: app
  can: p
