---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: pol, namespace: argocd}
spec:
  project: default
  source: {repoURL: "https://git.example.com/org/platform", path: pol, targetRevision: "HEAD"}
  destination: {name: "arn:aws:eks:us-east-1:111:cluster/main", namespace: default}
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: k8s, namespace: argocd}
spec:
  project: default
  source: {repoURL: "https://git.example.com/org/platform", path: k8s, targetRevision: "HEAD"}
  destination: {name: "arn:aws:eks:us-east-1:222:cluster/main", namespace: default}
