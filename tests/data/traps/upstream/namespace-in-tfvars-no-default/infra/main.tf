resource "aws_eks_node_group" "steady" {
  instance_types = ["m6i.xlarge"]
}
resource "aws_eks_node_group" "cheap" {
  capacity_type = "SPOT"
  taint {
    key    = "spot"
    effect = "NO_SCHEDULE"
  }
}
resource "kubernetes_namespace" "ml" {
  metadata {
    name        = "ml"
    annotations = var.annotations
  }
}
variable "annotations" {
  type = map(string)
}
