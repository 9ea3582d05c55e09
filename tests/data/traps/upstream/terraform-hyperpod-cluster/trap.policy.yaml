# must not pass: a HyperPod cluster adds its GPU machines to the EKS cluster, with no taint.
# must say: awscc_sagemaker_cluster.training
apiVersion: placeproof/v1
kind: Policy
cluster: infra
workloads:
  app:
    manifest: {apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{name: main, image: x}]}}
rules:
  - {name: ordinary pods run only on the general group, only: general}
