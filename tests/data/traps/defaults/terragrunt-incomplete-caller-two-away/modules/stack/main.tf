variable "taint_spot" {}
module "p" {
 source = "../platform"
 taint_spot = var.taint_spot
}
module "x" { source = "../../vendor/x" }
