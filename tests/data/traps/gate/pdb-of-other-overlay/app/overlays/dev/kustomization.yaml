apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- ../../base
patches:
- target:
    kind: Deployment
  patch: "- op: add\n  path: /spec/template/spec/tolerations\n  value: [{operator: Exists}]\n"
