apiVersion: eksctl.io/v1alpha5
kind: ClusterConfig
metadata: {name: prod, region: us-east-1}
managedNodeGroups:
  - {name: gpu, instanceType: g5.xlarge, taints: [{key: gpu, effect: NoSchedule}]}
