module "eks" {
 source = "terraform-aws-modules/eks/aws"
 version = "~> 21.0"
 eks_managed_node_groups = {
 steady = {
 instance_types = ["m6i.4xlarge"]
 cloudinit_pre_nodeadm = [{ content_type = "application/node.eks.aws", content = <<-EOT
apiVersion: node.eks.aws/v1alpha1
kind: NodeConfig
spec:
  kubelet:
    config:
      kubeReserved:
        memory: 8Gi
EOT
 }]
 }
 cheap = {
 instance_types = ["m6i.xlarge"]
 capacity_type = "SPOT"
 cloudinit_pre_nodeadm = [{ content_type = "text/x-shellscript", content = "mount -t efs ${aws_efs_file_system.a.id}:/ /mnt" }]
 }
 }
}
resource "aws_efs_file_system" "a" {}
