resource "helm_release" "gateways" {
  name   = "gateways"
  chart  = "gateways"
  values = [yamlencode({ tolerations = [{ operator = "Exists" }] })]
}

resource "kubectl_manifest" "class" {
  yaml_body  = <<-YAML
    apiVersion: gateway.networking.k8s.io/v1
    kind: GatewayClass
    metadata: {name: public}
    spec: {controllerName: example.com/gateways}
  YAML
  depends_on = [helm_release.gateways]
}
