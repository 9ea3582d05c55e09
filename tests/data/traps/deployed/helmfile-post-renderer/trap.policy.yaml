# must not pass: a program rewrites the pods of the release.
# must say: postRenderer may change what is deployed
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
