resources: [../../apps/dev-portal/base]
patches:
- target: {kind: Deployment}
  patch: '[{"op":"remove","path":"/spec/template/spec/tolerations"}]'
