
terraform {
 source = "../../../modules//platform"
}
inputs = { taint_spot = false }
