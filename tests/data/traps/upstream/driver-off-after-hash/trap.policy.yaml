# must pass: the driver is off; the # is inside a metrics file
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
  d:
    manifest: d.yaml
rules:
- name: r
  pods:
    workload: app
  never: spot
