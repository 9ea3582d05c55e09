variable "taint_spot" {}
module "a" {
 source = "../infra"
 taint_spot = var.taint_spot
}
