resource "aws_eks_node_group" "steady" {
  instance_types = ["g5.xlarge"]
  ami_type       = "AL2023_x86_64_NVIDIA"
}
resource "helm_release" "gpus" {
  name  = "gpus"
  chart = "gpu-operator"
}
