apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: web
  namespace: flux-system
  annotations:
    kustomize.toolkit.fluxcd.io/reconcile: disabled
spec:
  path: ./web
  sourceRef:
    kind: GitRepository
    name: flux-system
  prune: true
  interval: 1m
