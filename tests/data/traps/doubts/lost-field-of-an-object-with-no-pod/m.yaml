apiVersion: kafka.strimzi.io/v1beta2
kind: Kafka
metadata: {name: x}
spec:
  tolerations: [{key: capacity, operator: Exists}]
  kafka: {version: 4.0.0}
---
apiVersion: kafka.strimzi.io/v1beta2
kind: KafkaNodePool
metadata: {name: b, labels: {strimzi.io/cluster: x}}
spec:
  replicas: 3
  roles: [broker]
