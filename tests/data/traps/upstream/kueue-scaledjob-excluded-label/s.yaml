apiVersion: keda.sh/v1alpha1
kind: ScaledJob
metadata: {name: s, namespace: ml, labels: {kueue.x-k8s.io/queue-name: team}, annotations: {scaledjob.keda.sh/job-excluded-labels: kueue.x-k8s.io/queue-name}}
spec:
  jobTargetRef: {template: {spec: {restartPolicy: Never, containers: [{name: main, image: x, resources: {requests: {cpu: 1}}}]}}}
  triggers: []
