# must not pass: with no template of its own, the listener can land on any untainted node.
# must say: no custom resource of this workload has 'spec.listenerTemplate'
apiVersion: placeproof/v1
kind: Policy
cluster: eksctl.yaml
workloads:
  runners:
    helm: {chart: chart}
    templatePaths: {runner: spec.template, listener: spec.listenerTemplate}
rules:
  - name: the listener stays off spot
    pods: {role: listener}
    never: spot
