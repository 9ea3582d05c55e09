apiVersion: karpenter.sh/v1
kind: NodePool
metadata:
  name: p
spec:
  template:
    spec:
      nodeClassRef:
        group: karpenter.k8s.aws
        kind: EC2NodeClass
        name: a
      requirements:
      - key: karpenter.k8s.aws/instance-family
        operator: In
        values:
        - m5
---
apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata:
  name: a
spec:
  amiSelectorTerms:
  - alias: al2023@latest
  cpuOptions:
    nestedVirtualization: enabled
