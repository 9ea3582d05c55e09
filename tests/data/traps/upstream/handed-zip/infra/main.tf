resource "aws_eks_node_group" "steady" {
 cluster_name = "prod"
 node_group_name = "steady"
 instance_types = ["m6i.xlarge"]
}
variable "cluster_name" {
 default = "prod"
}
module "burst" {
 source = "s3::https://s3.amazonaws.com/acme-modules/eks-workers/1.2.0.zip"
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
