# must pass: web asks for no GPU
apiVersion: placeproof/v1
kind: Policy
discover: .
rules:
  - {name: acc, pods: {accelerator: true}, only: accelerator, allowEmpty: true}
