apiVersion: kafka.strimzi.io/v1beta2
kind: Kafka
metadata: {name: x}
spec:
  kafka:
    template:
      pod:
        nodeSelector: {pool: steady}
  entityOperator: {topicOperator: {}}
---
apiVersion: kafka.strimzi.io/v1beta2
kind: KafkaNodePool
metadata: {name: b, labels: {strimzi.io/cluster: x}}
spec:
  replicas: 3
  roles: [broker]
