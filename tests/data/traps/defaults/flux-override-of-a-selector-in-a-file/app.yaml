apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata: {name: platform, namespace: flux-system}
spec: {interval: 5m, url: "https://git.example.com/org/platform", ref: {branch: main}}
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: k8s, namespace: flux-system}
spec: {interval: 5m, prune: true, path: ./k8s, sourceRef: {kind: GitRepository, name: platform, namespace: flux-system}, postBuild: {substitute: {a: b}, substituteFrom: [{kind: ConfigMap, name: site, optional: true}]}}
