# yaml-language-server: $schema=../../../docs/placeproof.schema.json
# The headline rules for Union on AKS, proved for every task that these choices can make.
apiVersion: placeproof/v1
kind: Policy

cluster: ../../../kind-configs/aks.yaml

workloads:
  task:
    flyte:
      version: "2.0.43"
      values: [../values/aks.yaml, ../values/aks-toleration.yaml, ../values/gpu-toleration.yaml, ../values/spark.yaml]
      task: {cpu: 250m, memory: 256Mi}
    sparkOperator: {webhook: true}
    authorsMaySet: [interruptible, gpu, accelerator, plugin]

rules:
  - name: no task that is not interruptible lands on spot
    pods: {interruptible: false}
    never: spot
  - name: the taint covers the Ray submitter of any task
    pods: {role: submitter}
    never: spot
    blockedBy: [taint]
  - name: any pod with a GPU goes only to the accelerator pool
    pods: {requests: nvidia.com/gpu}
    only: gpu
  - name: no other pod reaches the accelerator pool
    pods: {not: {requests: nvidia.com/gpu}}
    never: gpu
