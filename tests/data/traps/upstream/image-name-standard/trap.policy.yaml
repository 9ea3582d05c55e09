# must not pass: the image is the team's own, with CUDA, so GPU pods reach spot
# must say: can land on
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
  never: spot
