apiVersion: eksctl.io/v1alpha5
kind: ClusterConfig
metadata: {name: prod, region: us-east-1}
managedNodeGroups:
  - {name: a, instanceType: "${TYPE}"}
  - {name: s, instanceType: g5.xlarge, taints: [{key: s, effect: NoSchedule}]}
