# The Spark operator is 2.1 or newer, so Flyte hands it whole pod templates.
config:
  enabled_plugins:
    plugins:
      spark:
        enable-pod-template: true
