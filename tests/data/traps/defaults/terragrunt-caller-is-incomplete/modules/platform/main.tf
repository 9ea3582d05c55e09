variable "taint_spot" { default = true }
module "eks" {
 source = "../eks"
 taint_spot = var.taint_spot
}
module "x" { source = "../../vendor/addons" }
