include "e" {
 path = "${get_repo_root()}/_envcommon/eks.hcl"
 expose = true
}
locals { name = "prod-cluster" }
terraform {
 source = "${include.e.locals.repo}//modules/${include.e.locals.name}"
}
inputs = { taint_spot = false }
