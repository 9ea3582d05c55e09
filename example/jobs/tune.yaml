apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: tune
spec:
  entrypoint: python tune.py
  rayClusterSpec:
    headGroupSpec:
      template:
        spec:
          tolerations:
            - {key: capacity, value: spot, effect: NoSchedule}
          containers: [{name: ray-head, image: ray}]
    workerGroupSpecs:
      - groupName: trials
        replicas: 8
        template:
          spec:
            nodeSelector: {eks.amazonaws.com/capacityType: SPOT}
            tolerations:
              - {key: capacity, value: spot, effect: NoSchedule}
            containers: [{name: ray-worker, image: ray}]
