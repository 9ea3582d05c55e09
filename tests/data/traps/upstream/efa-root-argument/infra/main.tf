module "eks" {
 source = "terraform-aws-modules/eks/aws"
 version = "20.37.2"
 eks_managed_node_groups = {
a = { instance_types = ["m6i.xlarge"] }
 }
 enable_efa_support = true
}
