
terraform {
 source = "../../../modules//vpc"
}
inputs = { size = 3 }
