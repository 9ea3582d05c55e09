# A preset that names no role reaches every role, so GPU batch gives the master a GPU too.
kind: component
name: distributed
run:
  kind: pytorchjob
  master:
    replicas: 1
    container: &trainer
      image: python:3.12-slim
      command: [python, train.py]
      resources:
        requests: {cpu: 100m, memory: 64Mi}
  worker:
    replicas: 2
    container: *trainer
