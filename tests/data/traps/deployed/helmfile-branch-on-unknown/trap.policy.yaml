# must not pass: a variable of the pipeline decides whether the pod tolerates spot.
# must say: depends on ${CHEAP}
apiVersion: placeproof/v1
kind: Policy
cluster:
  provider: eks
  pools:
    steady: {cpu: 8, memory: 32Gi}
    cheap: {cpu: 8, memory: 32Gi, spot: true, taints: ["capacity=spot:NoSchedule"]}
workloads:
  platform: {helmfile: {file: helmfile.yaml.gotmpl, environment: prod}}
rules:
  - {name: nothing lands on spot, never: spot}
