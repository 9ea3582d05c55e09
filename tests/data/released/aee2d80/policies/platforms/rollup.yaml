apiVersion: sparkoperator.k8s.io/v1beta2
kind: SparkApplication
metadata: {name: rollup}
spec:
  type: Python
  mode: cluster
  sparkVersion: "3.5.5"
  image: example.com/rollup
  mainApplicationFile: local:///app/rollup.py
  driver:
    cores: 1
    memory: 2g
  executor:
    instances: 8
    cores: 4
    memory: 8g
    nodeSelector: {eks.amazonaws.com/capacityType: SPOT}
    tolerations:
      - {key: capacity, value: spot, effect: NoSchedule}
