
terraform {
 source = "../../../modules//stack"
}
inputs = { taint_spot = false }
