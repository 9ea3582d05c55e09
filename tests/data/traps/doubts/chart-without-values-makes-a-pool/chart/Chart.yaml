apiVersion: v2
name: plat
version: 1.0.0
