resource "aws_eks_node_group" "steady" {
 cluster_name = "prod"
 node_group_name = "steady"
 instance_types = ["m6i.xlarge"]
}
variable "cluster_name" {
 default = "prod"
}
module "burst" {
 source = "git::https://gitlab.com/acme/eks/spot-capacity.git?ref=v1"
 cluster_name = var.cluster_name
 instance_types = ["m6i.xlarge"]
 capacity_type = "SPOT"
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
