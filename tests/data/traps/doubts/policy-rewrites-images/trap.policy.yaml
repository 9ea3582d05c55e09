# must pass: a policy that only rewrites each image moves no pod.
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
      name: pull
    spec:
      rules:
      - name: r0
        match:
          any:
          - resources:
              kinds:
              - Pod
        mutate:
          foreach:
          - list: request.object.spec.containers
            preconditions:
              any:
              - key: '{{ contains(element.image, ''docker.io/'') }}'
                operator: Equals
                value: true
            patchesJson6902: "- op: replace\n  path: /spec/containers/{{elementIndex}}/image\n\
              \  value: 'mirror/{{element.image}}'\n"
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
