# must not pass: AL2023 has no working bootstrap.sh and reads no KUBELET_EXTRA_ARGS
# must say: start-up script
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
rules:
- name: r
  pods:
    workload: app
  never: spot
