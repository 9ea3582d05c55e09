variable "spot_types" {
  type    = list(string)
  default = ["m6i.2xlarge", "m6a.2xlarge"]
}

module "eks" {
  source  = "terraform-aws-modules/eks/aws"
  version = "~> 21.0"

  name       = "orchard"
  vpc_id     = aws_vpc.main.id
  subnet_ids = aws_subnet.private[*].id

  eks_managed_node_groups = {
    steady = {
      instance_types = ["m6i.xlarge"]
    }
    cheap = {
      capacity_type  = "SPOT"
      instance_types = var.spot_types
      taints = {
        spot = { key = "capacity", value = "spot", effect = "NO_SCHEDULE" }
      }
    }
  }
}
