
terraform {
 source = "../../../modules//eks"
}
inputs = { name = "a" }
