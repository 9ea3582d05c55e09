apiVersion: eksctl.io/v1alpha5
kind: ClusterConfig
metadata:
  name: c
  region: us-east-1
managedNodeGroups:
- name: steady
- name: cheap
  spot: true
  amiFamily: AmazonLinux2023
  taints:
  - key: team
    value: a
    effect: NoSchedule
  overrideBootstrapCommand: "apiVersion: node.eks.aws/v1alpha1\nkind: NodeConfig\n\
    spec:\n  kubelet:\n    flags:\n    - --register-with-taints=spot=true:NoSchedule\n"
