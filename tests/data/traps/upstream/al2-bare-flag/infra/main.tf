module "eks" {
 source = "terraform-aws-modules/eks/aws"
 version = "~> 20.0"
 self_managed_node_groups = {
 steady = {}
 cheap = {
 instance_market_options = { market_type = "spot" }
 bootstrap_extra_args = "--register-with-taints=spot=true:NoSchedule"
 }
 }
}
