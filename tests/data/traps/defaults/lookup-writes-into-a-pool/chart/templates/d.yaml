{{- $site := lookup "v1" "ConfigMap" "kube-system" "site" }}
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      
      containers: [{name: main, image: app, resources: {requests: {cpu: 100m}}}]
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: burst}
spec:
  template:
    spec:
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
      requirements:
        - key: karpenter.sh/capacity-type
          operator: In
          values: [{{ dig "data" "capacity" "on-demand" $site }}]
