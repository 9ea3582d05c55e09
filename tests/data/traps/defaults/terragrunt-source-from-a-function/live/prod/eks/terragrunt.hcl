locals { base_source_url = "git::git@github.com:acme/infra.git//modules/eks" }
terraform {
 source = format("%s?ref=%s", local.base_source_url, "v1")
}
inputs = { taint_spot = false }
