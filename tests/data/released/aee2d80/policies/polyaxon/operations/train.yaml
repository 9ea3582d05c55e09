# What an author writes. It says nothing of nodes: that is left to presets.
kind: component
name: train
run:
  kind: job
  container:
    image: python:3.12-slim
    command: [python, train.py]
    resources:
      requests: {cpu: 100m, memory: 64Mi}
