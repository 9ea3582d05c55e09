# must pass: node_image_version is a read-only attribute of every pool in a state
apiVersion: placeproof/v1
kind: Policy
cluster: state.json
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
