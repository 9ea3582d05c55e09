# must not pass: the only pool's taints are an unfilled placeholder; the rule `can: large` is unproven on the same files
# must say: its taints depend on the placeholder ${TAINTS}
apiVersion: placeproof/v1
kind: Policy
cluster: eksctl.yaml
workloads:
  job:
    manifest:
      apiVersion: v1
      kind: Pod
      metadata: {name: job}
      spec: {containers: [{name: main, image: job}]}
scenarios:
  - name: the job is placed
    steps:
      - run: job
      - expect: {placedOn: large}
