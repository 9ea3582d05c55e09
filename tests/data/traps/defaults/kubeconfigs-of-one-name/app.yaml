apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata: {name: platform, namespace: flux-system}
spec: {interval: 5m, url: "https://git.example.com/org/platform", ref: {branch: main}}
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: pol, namespace: staging}
spec: {interval: 5m, prune: true, path: ./pol, sourceRef: {kind: GitRepository, name: platform, namespace: flux-system}, kubeConfig: {secretRef: {name: kubeconfig}}}
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: k8s, namespace: prod}
spec: {interval: 5m, prune: true, path: ./k8s, sourceRef: {kind: GitRepository, name: platform, namespace: flux-system}, kubeConfig: {secretRef: {name: kubeconfig}}}
