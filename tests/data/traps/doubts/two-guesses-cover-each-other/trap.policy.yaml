# must not pass: the pod fits `general` only at its guessed size, and `large` only if its unknown taints allow it; each alone is unproven
# must say: its taints depend on the placeholder ${TAINTS}
apiVersion: placeproof/v1
kind: Policy
cluster:
  nodes: eksctl.yaml
  pools:
    general: {}
workloads:
  job:
    manifest:
      apiVersion: v1
      kind: Pod
      metadata: {name: job}
      spec: {containers: [{name: main, image: job, resources: {requests: {cpu: "8"}}}]}
rules:
  - name: the job can run
    can: all
