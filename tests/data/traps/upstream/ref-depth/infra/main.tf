resource "aws_eks_node_group" "steady" {
 cluster_name = "prod"
 node_group_name = "steady"
 instance_types = ["m6i.xlarge"]
}
module "cheap" {
 source = "git::https://github.com/terraform-aws-modules/terraform-aws-eks.git//modules/eks-managed-node-group?ref=v20.37.2&depth=1"
 name = "cheap"
 cluster_name = "prod"
 capacity_type = "SPOT"
 cloudinit_pre_nodeadm = [{ content = "kind: NodeConfig\nspec:\n  kubelet:\n    flags: [--register-with-taints=spot=true:NoSchedule ]" }]
}
