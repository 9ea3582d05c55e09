---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: apps, namespace: flux-system}
spec: {interval: 5m, prune: true, path: ./apps, sourceRef: {kind: GitRepository, name: platform, namespace: flux-system}, postBuild: {substitute: {CLUSTER_ENV: "${CLUSTER_ENV:=prod}"}}}
