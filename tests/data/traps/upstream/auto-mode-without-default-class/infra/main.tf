resource "aws_eks_cluster" "prod" {
  name = "prod"
  compute_config {
    enabled    = true
    node_pools = []
  }
}
