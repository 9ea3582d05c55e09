apiVersion: eksctl.io/v1alpha5
kind: ClusterConfig
metadata: {name: prod, region: us-east-1}
managedNodeGroups:
  - {name: steady, instanceType: m5.xlarge, labels: {tier: steady}}
  - {name: cheap, instanceType: m5.xlarge, spot: true, labels: {disk: "${DISK}"}}
