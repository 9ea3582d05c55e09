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
      - key: node.kubernetes.io/instance-type
        operator: In
        values:
        - m6i.xlarge
        - c6i.xlarge
        minValues: 2
---
apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata:
  name: a
spec:
  amiSelectorTerms:
  - alias: al2023@latest
