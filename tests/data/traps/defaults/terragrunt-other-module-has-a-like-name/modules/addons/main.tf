variable "taint_spot" {}
module "x" { source = "../../vendor/x" }
module "b" { source = "aws-ia/eks-blueprints-addons/aws" }
