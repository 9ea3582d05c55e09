# must not pass: default_compute_class_enabled is false, so the class named default serves no pod that names no class
# must say: default ComputeClass
apiVersion: placeproof/v1
kind: Policy
cluster:
  nodes:
  - infra
  - c.yaml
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
              cpu: 16
rules:
- name: r
  pods:
    workload: app
  can: default
