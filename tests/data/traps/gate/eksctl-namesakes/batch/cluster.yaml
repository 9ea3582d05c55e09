apiVersion: eksctl.io/v1alpha5
kind: ClusterConfig
metadata:
  name: ${CLUSTER_NAME}
  region: us-east-1
managedNodeGroups:
- name: cheap
  instanceTypes:
  - m5.large
  spot: true
