variable "taint_spot" {}
# module "e" {
#  source = "../../modules/eks"
# }
