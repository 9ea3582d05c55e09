resources: [../qa-eu]
patches:
- target: {kind: Deployment}
  patch: '[{"op":"remove","path":"/spec/template/spec/tolerations"}]'
