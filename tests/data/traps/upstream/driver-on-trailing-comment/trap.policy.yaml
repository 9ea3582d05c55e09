# must not pass: the driver is on; only a comment says otherwise
# must say: land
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
              nvidia.com/gpu: 1
rules:
- name: r
  pods:
    workload: app
  never: spot
