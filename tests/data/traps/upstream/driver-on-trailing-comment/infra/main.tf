resource "aws_eks_node_group" "gpu" {
 cluster_name = "prod"
 node_group_name = "gpu"
 ami_type = "AL2023_x86_64_NVIDIA"
 instance_types = ["g5.xlarge"]
}
resource "aws_eks_node_group" "cheap" {
 cluster_name = "prod"
 node_group_name = "cheap"
 capacity_type = "SPOT"
 instance_types = ["g5.xlarge"]
}
resource "helm_release" "g" {
 name = "gpu-operator"
 chart = "gpu-operator"
 values = [<<-Y
  toolkit:
    enabled: true # with the NVIDIA AMI, set this and driver.enabled=false
 Y
 ]
}
