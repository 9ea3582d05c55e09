apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: gpu-setup
spec:
  selector:
    matchLabels:
      a: gpu-setup
  template:
    metadata:
      labels:
        a: gpu-setup
    spec:
      containers:
      - name: m
        image: amazonlinux:2023
        command:
        - nsenter
        - -t
        - '1'
        - -m
        - dnf
        - install
        - -y
        - cuda-drivers
