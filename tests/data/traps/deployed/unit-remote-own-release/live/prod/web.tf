resource "helm_release" "web" {
  name  = "web"
  chart = "${path.module}/../../chart"
  set = [{ name = "tolerations[0].operator", value = "Exists" }]
}
