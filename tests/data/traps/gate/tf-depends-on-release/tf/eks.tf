module "eks" {
  source = "terraform-aws-modules/eks/aws"
  version = "20.8.0"
  cluster_name = "x"
  cluster_version = "1.31"
  eks_managed_node_groups = { cheap = { instance_types = ["m5.large"], capacity_type = "SPOT" } }
}
