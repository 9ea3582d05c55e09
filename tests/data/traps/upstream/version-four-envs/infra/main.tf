variable "env" { default = "prod" }
resource "aws_eks_cluster" "prod" {
 name = "prod"
 version = var.env == "dev" ? "1.34" : "1.33"
 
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
