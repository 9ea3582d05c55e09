# must pass: Pod Security refuses the pod whatever its tag.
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
  - apiVersion: v1
    kind: Namespace
    metadata:
      name: ml
      labels:
        pod-security.kubernetes.io/enforce: baseline
  - apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingAdmissionPolicy
    metadata:
      name: lat
    spec:
      matchConstraints:
        resourceRules:
        - apiGroups:
          - ''
          apiVersions:
          - v1
          operations:
          - CREATE
          resources:
          - pods
      validations:
      - expression: object.spec.containers.all(c, !c.image.endsWith(':latest'))
        message: no latest
  - apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingAdmissionPolicyBinding
    metadata:
      name: lat
    spec:
      policyName: lat
      validationActions:
      - Deny
workloads:
  db:
    manifest:
    - apiVersion: v1
      kind: Pod
      metadata:
        name: db
        namespace: ml
        labels: {}
        annotations: {}
      spec:
        containers:
        - name: c
          image: app:${TAG}
        hostNetwork: true
rules:
- name: rej
  rejected: PodSecurity
