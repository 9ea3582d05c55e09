variable "values" {}
resource "helm_release" "web" {
  name  = "web"
  chart = "${path.module}/../../chart"
  values = [var.values]
}
