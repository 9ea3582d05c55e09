apiVersion: eksctl.io/v1alpha5
kind: ClusterConfig
metadata: {name: research, region: eu-west-1}
managedNodeGroups:
  - name: general
    instanceType: m6i.2xlarge
  - name: cheap
    instanceType: m6i.2xlarge
    spot: true
    taints: [{key: capacity, value: spot, effect: NoSchedule}]
  - name: accel
    instanceType: g5.2xlarge
    taints: [{key: nvidia.com/gpu, value: present, effect: NoSchedule}]
