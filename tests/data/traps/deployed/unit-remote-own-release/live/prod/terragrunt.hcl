terraform {
  source = "tfr:///terraform-aws-modules/eks/aws?version=20.37.2"
}
inputs = {
  cluster_name = "shop"
  eks_managed_node_groups = {
    steady = { instance_types = ["m6i.xlarge"] }
    cheap  = { instance_types = ["m6i.xlarge"], capacity_type = "SPOT", taints = [{ key = "spot", effect = "NO_SCHEDULE" }] }
  }
}
