# must not pass: the pod leaves one instance type of the two that minValues needs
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
        nodeSelector:
          karpenter.k8s.aws/instance-family: m6i
        containers:
        - name: m
          image: x
rules:
- name: r
  pods:
    workload: app
  can: p
