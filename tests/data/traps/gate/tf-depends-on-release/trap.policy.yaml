# must pass: a GatewayClass deploys no pod, though it waits for a release that does.
apiVersion: placeproof/v1
kind: Policy
discover: .
rules:
  - {name: crit, pods: {critical: true}, never: spot, allowEmpty: true}
ignore:
  - {kind: helm_release, name: gateways, because: none of its pods is critical}
