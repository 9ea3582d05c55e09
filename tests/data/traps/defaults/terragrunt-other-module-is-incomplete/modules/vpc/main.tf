variable "size" {}
module "x" { source = "./vendor/subnets" }
