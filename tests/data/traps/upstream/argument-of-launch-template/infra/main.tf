resource "aws_eks_node_group" "steady" {
  instance_types = ["m6i.xlarge"]
}
resource "aws_eks_node_group" "cheap" {
  capacity_type = "SPOT"
  taint {
    key    = "spot"
    effect = "NO_SCHEDULE"
  }
  launch_template {
    id = aws_launch_template.a.id
  }
}
resource "aws_launch_template" "a" {
  kubelet_options {
    register_taints = false
  }
}
