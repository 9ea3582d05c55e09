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
        name: b
      requirements:
      - key: karpenter.k8s.aws/instance-family
        operator: In
        values:
        - g5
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
      - key: karpenter.k8s.aws/instance-family
        operator: In
        values:
        - g5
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
  - alias: al2023@latest
---
apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata:
  name: b
spec:
  amiSelectorTerms:
  - name: acme-standard-cuda12-*
  amiFamily: AL2023
