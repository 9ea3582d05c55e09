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
resource "aws_eks_cluster" "prod" {
  name = "prod"
}
locals {
  trust = aws_eks_cluster.prod.certificate_authority[0].data
}
module "burst" {
  source = "acme/gateway/aws"
  server = aws_eks_cluster.prod.endpoint
  trust  = local.trust
}
