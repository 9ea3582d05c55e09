# must fail: Flyte gives the PyTorchJob only default-labels and the run's labels, and pod is off.
apiVersion: placeproof/v1
kind: Policy
cluster:
  provider: eks
  pools:
    general: {labels: {tier: steady}}
    cheap: {spot: true, labels: {tier: cheap}}
  objects: objects.yaml
workloads:
  t:
    flyte:
      version: "1.16.0"
      namespace: ml
      values: [{configmap: {k8s: {plugins: {k8s: {default-cpus: 100m}}}}}]
      podTemplates: pt.yaml
      task: {cpu: 1, memory: 1Gi, podTemplateName: base, pytorch: {}}
rules:
  - {name: r, never: spot}
