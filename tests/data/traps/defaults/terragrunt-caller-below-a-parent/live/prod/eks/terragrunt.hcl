
terraform {
 source = "${dirname(find_in_parent_folders())}/../modules/platform"
}
inputs = { taint_spot = false }
