# yaml-language-server: $schema=../../docs/placeproof.schema.json
# Ways in which a non-interruptible task loses its affinity, each beside its safe twin. The spot pool has
# no taint here. With one, none of these would reach it.
apiVersion: placeproof/v1
kind: Policy

cluster: ../../kind-configs/eks-untainted.yaml

defaults:
  flyte: {version: "2.0.43", values: [values/eks.yaml]}

workloads:
  own-affinity:
    flyte: {}
    matrix:
      written-in:
        pod-spec:
          flyte:
            task:
              podSpec: &linux
                affinity:
                  nodeAffinity:
                    requiredDuringSchedulingIgnoredDuringExecution:
                      nodeSelectorTerms:
                        - matchExpressions: [{key: kubernetes.io/os, operator: In, values: [linux]}]
        pod-template:
          flyte:
            task: {podTemplateName: linux}
            podTemplates:
              - {apiVersion: v1, kind: PodTemplate, metadata: {name: linux}, template: {spec: *linux}}
  ray:
    flyte:
      task: {ray: {workers: {trials: {podSpec: *linux}}}}
    matrix:
      release:
        v1: {flyte: {version: "1.16.8"}}
        v2: {}

rules:
  - name: a task's own affinity is narrowed to on-demand
    pods: {variant: pod-spec}
    only: on-demand
  - name: a PodTemplate's affinity is narrowed too
    pods: {variant: pod-template}
    never: spot
    xfail: the template is merged in later, so its term is an alternative to the on-demand one
  - name: Ray's head, and from Flyte 2.0.24 its workers, stay on the on-demand pool
    pods: {workload: ray, role: [head, worker], not: {variant: v1, role: worker}}
    only: on-demand
  - name: a worker group's affinity is narrowed on Flyte 1
    pods: {variant: v1, role: worker}
    never: spot
    xfail: before 2.0.24 the group's term is an alternative to the on-demand one
  - name: Flyte 1 gives the Ray submitter the task's affinity
    pods: {variant: v1, role: submitter}
    only: on-demand
  - name: Flyte 2 does the same
    pods: {variant: v2, role: submitter}
    never: spot
    xfail: from 2.0.2 the submitter is built on its own, so an upgrade opens this gap
  - name: the GPU pool's taint still stops them all
    never: gpu
    can: on-demand
