variable "taint_spot" { default = true }
module "eks" {
 source = "../eks"
 taint_spot = var.taint_spot
}
