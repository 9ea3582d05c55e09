apiVersion: eksctl.io/v1alpha5
kind: ClusterConfig
metadata: {name: orchard, region: eu-north-1}
managedNodeGroups:
  - {name: steady, instanceType: m6i.xlarge}
  - name: cheap
    spot: true
    instanceTypes: [m6i.2xlarge, m6a.2xlarge]
    desiredCapacity: 0
    taints: [{key: capacity, value: spot, effect: NoSchedule}]
