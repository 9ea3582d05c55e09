variable "v" { default = "1.33" }
resource "aws_eks_cluster" "prod" {
 name = "prod"
 version = var.v
 
}
resource "aws_eks_cluster" "legacy" {
 name = "legacy"
 version = "1.30"
 
}
resource "aws_eks_node_group" "steady" {
 cluster_name = "prod"
 node_group_name = "steady"
 instance_types = ["m6i.xlarge"]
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
