apiVersion: karpenter.sh/v1
kind: NodePool
metadata:
  name: cheap
spec:
  template:
    spec:
      nodeClassRef:
        group: karpenter.k8s.aws
        kind: EC2NodeClass
        name: a
      requirements:
      - key: node.kubernetes.io/instance-type
        operator: In
        values:
        - m6i.xlarge
      - key: karpenter.sh/capacity-type
        operator: In
        values:
        - spot
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata:
  name: steady
spec:
  template:
    spec:
      nodeClassRef:
        group: karpenter.k8s.aws
        kind: EC2NodeClass
        name: a
      requirements:
      - key: node.kubernetes.io/instance-type
        operator: In
        values:
        - m6i.4xlarge
      - key: karpenter.sh/capacity-type
        operator: In
        values:
        - on-demand
---
apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata:
  name: a
spec:
  amiSelectorTerms:
  - id: ami-1
  amiFamily: Custom
  userData: "apiVersion: node.eks.aws/v1alpha1\nkind: NodeConfig\nspec:\n  kubelet:\n\
    \    config:\n      kubeReserved:\n        memory: 4Gi\n"
  kubelet:
    kubeReserved:
      memory: 4Gi
