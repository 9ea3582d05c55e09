apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- ../prod
patches:
- target:
    kind: Deployment
  patch: "- op: remove\n  path: /spec/template/spec/tolerations\n"
namespace: dev
