resources: [../staging]
patches:
- target: {kind: Deployment}
  patch: '[{"op":"remove","path":"/spec/template/spec/tolerations"}]'
