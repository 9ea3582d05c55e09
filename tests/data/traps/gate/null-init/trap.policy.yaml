# must not pass: a critical pod on spot, or at worst unproven; never a traceback
# must say: needs a device
apiVersion: placeproof/v1
kind: Policy
discover: .
rules:
  - {name: crit, pods: {critical: true}, never: spot, allowEmpty: true}
