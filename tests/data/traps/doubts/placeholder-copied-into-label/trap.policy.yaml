# must not pass: a real tag would be a valid label.
# must say: needs ${TAG}
apiVersion: placeproof/v1
kind: Policy
cluster:
  pools:
    general:
      cpu: 8
      memory: 32Gi
    cheap:
      cpu: 8
      memory: 32Gi
      spot: true
      taints:
      - spot=true:NoSchedule
  objects:
  - apiVersion: kyverno.io/v1
    kind: ClusterPolicy
    metadata:
      name: tag
    spec:
      rules:
      - name: r0
        match:
          any:
          - resources:
              kinds:
              - Pod
        mutate:
          patchStrategicMerge:
            metadata:
              labels:
                version: '{{ split(request.object.spec.containers[0].image, '':'')[1]
                  }}'
workloads:
  db:
    manifest:
    - apiVersion: v1
      kind: Pod
      metadata:
        name: db
        namespace: default
        labels: {}
        annotations: {}
      spec:
        containers:
        - name: c
          image: app:${TAG}
rules:
- name: never
  never: spot
- name: can
  can: general
