variable "v" { default = "1.33" }
module "eks" {
 source = "terraform-aws-modules/eks/aws"
 version = "21.0.0"
 eks_managed_node_groups = {
steady = {
 instance_types = ["m6i.xlarge"]
 kubernetes_version = var.v
}
 }
kubernetes_version = var.v
}
resource "aws_eks_node_group" "cheap" {
 cluster_name = "prod"
 node_group_name = "cheap"
 capacity_type = "SPOT"
 instance_types = ["m6i.xlarge"]
 taint {
 key = "spot"
 value = "true"
 effect = "NO_SCHEDULE"
 }
}
