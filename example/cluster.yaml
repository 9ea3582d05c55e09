apiVersion: eksctl.io/v1alpha5
kind: ClusterConfig
metadata:
  name: shop
  region: eu-west-1
managedNodeGroups:
  - name: general
    instanceType: m6i.2xlarge
  - name: cheap
    instanceTypes: [m6i.2xlarge, m5.2xlarge]
    spot: true
    taints:
      - {key: capacity, value: spot, effect: NoSchedule}
  - name: gpu
    instanceType: g5.2xlarge
