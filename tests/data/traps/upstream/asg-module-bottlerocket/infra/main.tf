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
module "spot" {
 source = "terraform-aws-modules/autoscaling/aws"
 name = "spot"
 instance_type = "m6i.xlarge"
 instance_market_options = { market_type = "spot" }
 user_data = base64encode(templatefile("${path.module}/bottlerocket.toml", {
   cluster_name = "prod"
   cluster_endpoint = data.aws_eks_cluster.prod.endpoint
 }))
}
data "aws_eks_cluster" "prod" { name = "prod" }
