# must not pass: 4Gi is reserved once, and stated in two places, so a 10Gi pod fits the 16Gi spot machine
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
              memory: 10Gi
rules:
- name: r
  pods:
    workload: app
  never: spot
