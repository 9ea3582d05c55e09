
terraform {
 source = "../../../modules//addons"
}
inputs = { taint_spot = false }
