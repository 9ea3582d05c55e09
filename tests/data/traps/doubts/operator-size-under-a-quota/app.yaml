apiVersion: postgresql.cnpg.io/v1
kind: Cluster
metadata: {name: db}
spec: {instances: 1, resources: {requests: {cpu: "6", memory: 1Gi}}}
