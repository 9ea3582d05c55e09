apiVersion: eksctl.io/v1alpha5
kind: ClusterConfig
metadata: {name: prod, region: us-east-1}
managedNodeGroups:
  - {name: a, instanceType: m5.xlarge, desiredCapacity: "${N}"}
