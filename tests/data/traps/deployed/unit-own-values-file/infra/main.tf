resource "aws_eks_node_group" "steady" {
  cluster_name   = "shop"
  instance_types = ["m6i.xlarge"]
}
resource "aws_eks_node_group" "cheap" {
  cluster_name   = "shop"
  instance_types = ["m6i.xlarge"]
  capacity_type  = "SPOT"
  taint {
    key    = "spot"
    effect = "NO_SCHEDULE"
  }
}
