# For the NVIDIA image, turn it off:
# driver:
#   enabled: false
toolkit:
  enabled: true
