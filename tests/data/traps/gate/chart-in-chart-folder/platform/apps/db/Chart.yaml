apiVersion: v2
name: o
version: 1.0.0
