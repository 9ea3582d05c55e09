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
module "burst" {
  source                    = "acme/app-capacity/aws"
  cluster_endpoint          = var.endpoint
  b64_certificate_authority = var.authority
}
