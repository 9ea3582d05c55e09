# The quick cure for a Pending pod. With no key, it matches every taint.
isPreset: true
runPatch:
  environment:
    tolerations:
      - {operator: Exists}
