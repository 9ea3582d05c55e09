# must not pass: the pod leaves one zone of the two that minValues needs
# must say: fewer than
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
        affinity:
          nodeAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
              nodeSelectorTerms:
              - matchExpressions:
                - key: topology.kubernetes.io/zone
                  operator: NotIn
                  values:
                  - eu-west-1a
        containers:
        - name: m
          image: x
rules:
- name: r
  pods:
    workload: app
  can: a
