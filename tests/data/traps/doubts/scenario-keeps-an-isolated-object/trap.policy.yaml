# must not pass: an isolated workload's Namespace stays in force for the next pod.
# must say: what only trial should see
apiVersion: placeproof/v1
kind: Policy
cluster:
  admission: [PodNodeSelector]
  pools:
    general: {cpu: 8, memory: 32Gi}
    cheap: {cpu: 8, memory: 32Gi, spot: true}
workloads:
  app: {manifest: app.yaml}
  trial: {manifest: trial.yaml, isolated: true}
scenarios:
- name: after-trial
  steps:
  - {run: trial}
  - {run: app}
  - expect:
      pods: {workload: app}
      placedOn: general
