resource "aws_eks_node_group" "steady" {
 cluster_name = "prod"
 node_group_name = "steady"
 instance_types = ["m6i.xlarge"]
}
resource "aws_eks_node_group" "cheap" {
 cluster_name = "prod"
 capacity_type = "SPOT"
 taint {
 key = "spot"
 effect = "NO_SCHEDULE"
}
}
module "burst" {
 source = "acme/eks-spot-fleet/aws"
 cluster_name = "prod"
 instance_types = ["m6i.large"]
 capacity_type = "SPOT"
}
