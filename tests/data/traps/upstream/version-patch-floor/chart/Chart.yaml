apiVersion: v2
name: c
version: 1.0.0
kubeVersion: ">=1.31.2-0"
