apiVersion: eksctl.io/v1alpha5
kind: ClusterConfig
metadata:
  name: b
  region: us-east-1
managedNodeGroups:
- name: main
  instanceType: m5.large
- name: cheap
  instanceTypes:
  - m5.large
  spot: true
  taints:
  - key: spot
    value: 'true'
    effect: NoSchedule
