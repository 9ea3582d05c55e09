
terraform {
 source = "../../../../modules//eks"
}
inputs = { taint_spot = false }
