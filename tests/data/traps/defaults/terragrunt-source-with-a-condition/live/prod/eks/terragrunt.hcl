locals {
 dev = true
 repo = "git::git@github.com:acme/infra.git"
}
terraform {
 source = "${local.dev ? get_repo_root() : local.repo}//modules/eks"
}
inputs = { taint_spot = false }
