apiVersion: v2
name: k
version: 1.0.0
