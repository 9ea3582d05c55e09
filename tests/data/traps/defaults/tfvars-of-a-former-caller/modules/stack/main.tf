variable "taint_spot" {}
module "p" {
 source = "../platform"
 taint_spot = var.taint_spot
}
