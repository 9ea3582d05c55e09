resource "helm_release" "web" {
  name  = "web"
  chart = "${path.module}/chart"
  values = [file("${path.module}/values.yaml")]
}
