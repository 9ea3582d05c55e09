apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: general}
spec:
  template:
    spec:
      nodeClassRef: {group: eks.amazonaws.com, kind: NodeClass, name: private}
      requirements:
        - {key: karpenter.sh/capacity-type, operator: In, values: [on-demand]}
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: plain}
spec:
  template:
    spec:
      nodeClassRef: {group: eks.amazonaws.com, kind: NodeClass, name: default}
      requirements:
        - {key: karpenter.sh/capacity-type, operator: In, values: [on-demand]}
---
apiVersion: eks.amazonaws.com/v1
kind: NodeClass
metadata: {name: private}
spec:
  role: nodes
  ephemeralStorage: {size: 160Gi}
  snatPolicy: Random
  networkPolicy: DefaultAllow
  advancedNetworking: {associatePublicIPAddress: false}
  advancedCompute: {kubelet: {eviction: {hard: {memory.available: 4Gi}}}}
