apiVersion: v2
name: app
version: 1.0.0
kubeVersion: ">=1.30.0-0"
