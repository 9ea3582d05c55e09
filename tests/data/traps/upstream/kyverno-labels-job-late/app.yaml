apiVersion: batch/v1
kind: Job
metadata: {name: etl, namespace: ml, labels: {}}
spec: {template: {spec: {restartPolicy: Never, containers: [{name: main, image: x, resources: {requests: {cpu: 1}}}]}}}
