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
module "m" {
 source = "terraform-aws-modules/ec2-instance/aws"
 instance_type = "m5.large"
 user_data = templatefile("${path.module}/u.sh", {
 redis_host = "x"
 redis_cluster_auth_token = "y"
 })
}
module "db" {
 source = "terraform-aws-modules/rds-aurora/aws"
}
