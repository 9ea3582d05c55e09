# must not pass: the owner is not the controller (and names no queue), so Kueue manages the pod and adds the spot toleration
# must say: land
apiVersion: placeproof/v1
kind: Policy
cluster:
  provider: eks
  pools:
    general:
      labels:
        tier: steady
    cheap:
      spot: true
      labels:
        tier: cheap
      taints:
      - spot=true:NoSchedule
  objects: o.yaml
workloads:
  app:
    manifest:
      apiVersion: v1
      kind: Pod
      metadata:
        name: p
        labels:
          kueue.x-k8s.io/queue-name: team
        ownerReferences:
        - apiVersion: batch/v1
          kind: Job
          name: launcher
          uid: 21111111-1111-1111-1111-111111111111
      spec:
        containers:
        - name: m
          image: x
          resources:
            limits:
              cpu: 1
rules:
- name: r
  pods:
    workload: app
  never: spot
