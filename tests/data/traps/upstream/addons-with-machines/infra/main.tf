resource "aws_eks_node_group" "steady" {
  instance_types = ["m5.large"]
}
module "extra" {
  source = "git::https://example.com/modules.git//eks-addons?ref=v1"
  cluster_endpoint = var.e
  cluster_ca_certificate = var.c
  spot_groups = { a = { instance_types = ["m5.large"], capacity_type = "SPOT" } }
}
variable "e" {}
variable "c" {}
