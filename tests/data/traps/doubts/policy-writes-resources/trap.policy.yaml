# must not pass: a policy that reads the tag may give the pod any size.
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
      name: sz
    spec:
      rules:
      - name: r0
        match:
          any:
          - resources:
              kinds:
              - Pod
        preconditions:
          all:
          - key: '{{ request.object.spec.containers[0].image }}'
            operator: Equals
            value: '*:v1'
        context:
        - name: cm
          configMap:
            name: sizes
            namespace: default
        mutate:
          patchStrategicMerge:
            spec:
              containers:
              - name: c
                resources: '{{ parse_json(cm.data.big) }}'
  - apiVersion: v1
    kind: ConfigMap
    metadata:
      name: sizes
      namespace: default
    data:
      big: '{"requests":{"cpu":"64"}}'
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
- name: can
  can: general
