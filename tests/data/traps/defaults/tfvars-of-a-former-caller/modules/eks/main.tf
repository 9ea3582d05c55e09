variable "taint_spot" { default = true }
variable "size" { default = 2 }
variable "tags" {
 type = map(string)
 default = {}
}
resource "aws_eks_node_group" "general" { instance_types = ["m6i.xlarge"] }
resource "aws_eks_node_group" "cheap" {
  instance_types = ["m6i.xlarge"]
  capacity_type  = "SPOT"
  tags = var.tags
  scaling_config {
    desired_size = var.size
    min_size = var.size
    max_size = var.size
  }
  dynamic "taint" {
    for_each = var.taint_spot ? [1] : []
    content {
      key    = "spot"
      effect = "NO_SCHEDULE"
    }
  }
}
