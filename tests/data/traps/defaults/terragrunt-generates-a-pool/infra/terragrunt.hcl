generate "burst" {
  path = "burst.tf"
  if_exists = "overwrite"
  contents = <<T
resource "aws_eks_node_group" "burst" {
  capacity_type = "SPOT"
}
T
}
