# yaml-language-server: $schema=../../docs/placeproof.schema.json
# What AKS's own spot taint does to values that are only half done.
apiVersion: placeproof/v1
kind: Policy

cluster: ../../kind-configs/aks.yaml

workloads:
  task:
    flyte: {version: "2.0.43"}
    matrix:
      values:
        unconfigured: {flyte: {values: [values/unconfigured.yaml]}}
        affinity-alone: {flyte: {values: [values/aks.yaml]}}
        toleration-alone: {flyte: {values: [values/aks-toleration.yaml]}}
      capacity: {steady: {}, thrifty: {interruptible: true}}

rules:
  - name: the automatic taint protects non-interruptible tasks whatever the values say
    pods: {interruptible: false}
    only: on-demand
  - name: interruptible tasks reach spot without the toleration
    pods: {interruptible: true, variant: [unconfigured, affinity-alone]}
    can: spot
    xfail: nothing tolerates the taint that AKS added
  - name: with nothing configured they pay for on-demand
    pods: {interruptible: true, variant: unconfigured}
    only: on-demand
  - name: with affinity alone they wait for ever
    pods: {interruptible: true, variant: affinity-alone}
    pending: true
  - name: with the toleration alone they may use either
    pods: {interruptible: true, variant: toleration-alone}
    can: [spot, on-demand]
    never: gpu
